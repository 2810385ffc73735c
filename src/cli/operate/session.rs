//! One command's requests. None is repeated, so a decision is never sent twice.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::call::CallError;
use super::{Stop, print, text};
use crate::cli::gate::{self, Failure, Gate, GateFlags, KEY_VARIABLE, Problem};
use crate::cli::{OwnRuntime, runtime};

#[derive(clap::Args)]
#[command(next_help_heading = "Connection and output")]
pub struct SessionFlags {
    #[command(flatten)]
    gate: GateFlags,
    /// Give up on an answer after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=86_400))]
    timeout: u32,
    /// Print the gate's JSON, one line for each call
    #[arg(long)]
    json: bool,
}

pub struct Session {
    gate: Gate,
    runtime: OwnRuntime,
    answer_time: Duration,
    pub wants_json: bool,
}

/// What the command needs of an answer, and the whole of it.
pub struct Answer<T> {
    pub value: T,
    pub json: Box<RawValue>,
}

/// What a problem may say besides its `detail`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Causes {
    faults: Vec<String>,
    error: Option<CallError>,
}

impl Session {
    pub fn open(flags: &SessionFlags) -> Result<Self, Stop> {
        let answer_time = Duration::from_secs(flags.timeout.into());
        Ok(Self {
            gate: Gate::new(&flags.gate, answer_time)?,
            runtime: runtime()?,
            answer_time,
            wants_json: flags.json,
        })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Answer<T>, Stop> {
        let request = self.gate.request(Method::GET, path);
        self.send(request).map_err(|it| self.explain(path, &it, ""))
    }

    /// The gate may take `wait` longer than usual. `check` is the command that shows what came of it.
    pub fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Option<&impl Serialize>,
        wait: Duration,
        check: &str,
    ) -> Result<Answer<T>, Stop> {
        let mut request = (self.gate.request(Method::POST, path)).timeout(self.answer_time + wait);
        if let Some(body) = body {
            let body = serde_json::to_vec(body)?;
            request = request.header(CONTENT_TYPE, "application/json").body(body);
        }
        self.send(request).map_err(|failure| {
            let doubt = format!("; the request may have taken effect, so run `{check}`");
            self.explain(
                path,
                &failure,
                if failure.is_in_doubt() { &doubt } else { "" },
            )
        })
    }

    /// Prints `answer` as JSON or, for people, as `describe` words it.
    pub fn print<T>(
        &self,
        answer: &Answer<T>,
        describe: impl FnOnce(&T) -> String,
    ) -> Result<(), Stop> {
        let lines = match self.wants_json {
            true => text::json_line(answer.json.get()) + "\n",
            false => describe(&answer.value),
        };
        print(&lines).map(drop)
    }

    fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Answer<T>, Failure> {
        let body = self.runtime.block_on(gate::send(request))?;
        Ok(Answer {
            json: serde_json::from_slice(&body)?,
            value: serde_json::from_slice(&body)?,
        })
    }

    fn explain(&self, path: &str, failure: &Failure, advice: &str) -> Stop {
        let says_no = |status| match status {
            // For any other path, the address is wrong or the gate is too old.
            StatusCode::NOT_FOUND => path.contains("/call_"),
            StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY => true,
            _ => false,
        };
        if let Failure::Refused { status, body } = failure
            && says_no(*status)
            && let Ok(Problem { code, detail }) = serde_json::from_slice(body)
        {
            if self.wants_json {
                let _ = print(&(text::json_line(&String::from_utf8_lossy(body)) + "\n"));
            }
            let causes: Causes = serde_json::from_slice(body).unwrap_or_default();
            let of_edit = causes.error.iter().flat_map(CallError::lines);
            let causes = causes.faults.into_iter().chain(of_edit);
            let lines = [format!("{code}: {detail}")].into_iter();
            return Stop::Negative(lines.chain(causes.map(|it| format!("- {it}"))).collect());
        }
        let mut message = format!("{} {failure}{advice}", self.gate.name());
        if self.gate.lacks_key(failure) {
            message += &format!(" (set {KEY_VARIABLE}, or give --key-file)");
        }
        message.into()
    }
}
