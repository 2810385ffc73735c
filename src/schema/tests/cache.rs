use super::*;
use crate::schema::{Draft, nearest};

fn source(text: &str) -> Source {
    Source::new(text, Options::default())
}

#[test]
fn schemas_that_differ_only_in_spacing_share_an_entry() {
    let schemas = Schemas::new(&Limits::default());
    assert!(schemas.cached(&source(r#"{"const":"a b"}"#)).is_none());
    schemas.compile(&source(r#"{"const":"a b"}"#)).unwrap();
    assert!(
        schemas
            .cached(&source("{ \"const\" :\r\n\t\"a b\" }\n"))
            .is_some()
    );
    assert!(schemas.cached(&source(r#"{"const":"ab"}"#)).is_none());
    assert!(
        schemas
            .cached(&Source::new(
                r#"{"const":"a b"}"#,
                Options {
                    formats: true,
                    ..Options::default()
                }
            ))
            .is_none()
    );
    let stats = schemas.stats();
    assert_eq!((stats.hits, stats.compiles, stats.entries), (1, 1, 1));
}

#[test]
fn the_cache_is_bounded_in_entries_and_in_memory() {
    let few = Limits {
        cached_validators: 5,
        ..Limits::default()
    };
    let small = Limits {
        cached_validator_bytes: 200_000,
        ..Limits::default()
    };
    for limits in [few, small] {
        let schemas = Schemas::new(&limits);
        for number in 0..30 {
            schemas
                .compile(&source(&format!(
                    r#"{{"const":{number},"title":"{}"}}"#,
                    "x".repeat(10_000)
                )))
                .unwrap();
        }
        assert!((1..=5).contains(&schemas.stats().entries));
    }
}

#[test]
fn a_draft_is_read_from_a_string_or_a_number() {
    assert_eq!(
        serde_json::from_str::<Vec<Draft>>(r#"[4, "7", "2019-09"]"#).unwrap(),
        [Draft::Four, Draft::Seven, Draft::Y2019]
    );
    assert!(serde_json::from_str::<Draft>("5").is_err());
}

#[test]
fn the_nearest_name_sees_through_typos_style_and_prefixes() {
    let names = ["read_file", "create_file", "create_folder", "search", "ls"];
    assert_table(
        "craete_file | create_file
        CreateFile | create_file
        functions.create_file | create_file
        mcp__files__read_file | read_file
        default_api:serch | search
        search_web | search
        LS | ls
        rm | none
        send_email | none",
        |row| {
            nearest(row[0], names, 1)
                .first()
                .unwrap_or(&"none")
                .to_string()
        },
    );
    assert!(nearest(&"a".repeat(100_000), names, 3).is_empty());
}
