//! The program of a server on stdio, and the surroundings that it runs in.

use std::env;
use std::path::Path;

use tokio::process::Command;

use crate::config::Upstream;

/// All that a child gets of the gate's environment: what it takes to find and run a program.
const INHERITED: &str = "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER \
    APPDATA LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERPROFILE";

pub fn command(upstream: &Upstream, program: &str, arguments: &[String]) -> Command {
    let inherited =
        (INHERITED.split_whitespace()).filter_map(|name| Some((name, env::var_os(name)?)));
    let given = upstream.env.iter();
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(Path::new(".").join(&upstream.folder))
        .env_clear()
        .envs(inherited)
        .envs(given.map(|(name, value)| (name, value.expose())));
    command
}

/// Whether it has a program that this machine lacks. False also where that is not certain.
pub fn lacks_program(upstream: &Upstream) -> bool {
    // Windows adds extensions, and looks in more places.
    let Some(program) = upstream.command.first().filter(|_| cfg!(unix)) else {
        return false;
    };
    let is_in = |folder: &Path| upstream.folder.join(folder).join(program).is_file();
    if program.contains('/') {
        return !is_in(Path::new("."));
    }
    let given = upstream.env.get("PATH").map(|path| path.expose().into());
    (given.or_else(|| env::var_os("PATH")))
        .is_some_and(|path| !env::split_paths(&path).any(|folder| is_in(&folder)))
}
