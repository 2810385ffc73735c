use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::identity::{Access, Scope};
use crate::model::{Principal, SourceKind, ToolDefinition};
use crate::store::testing;

struct Fixture {
    registry: Registry,
    scope: Scope,
    _folder: TempDir,
}

async fn open(store: Arc<Store>, webhooks: WebhookSettings, tools: Vec<Tool>) -> Registry {
    let registry = Registry::new(store, webhooks);
    let configuration = Configuration {
        tools,
        ..Configuration::default()
    };
    let recorded = registry.configure(configuration, None).await;
    recorded.unwrap().put_in_force();
    registry
}

impl Fixture {
    /// It has one tool from a file, `filed`.
    async fn new() -> Self {
        let (settings, folder) = testing::settings();
        let store = Arc::new(testing::open(&settings).await);
        let webhooks = WebhookSettings::new(&settings);
        let origin = Origin::File("tools.json".into());
        let filed = Tool::new("filed".into(), origin, definition(json!({})), &webhooks);
        Self {
            registry: open(store, webhooks, vec![filed]).await,
            scope: Access::new(&settings).anonymous().cloned().unwrap().into(),
            _folder: folder,
        }
    }

    /// Another process on the same database.
    async fn replica(&self) -> Registry {
        let Registry {
            store, webhooks, ..
        } = &self.registry;
        open(store.clone(), webhooks.clone(), Vec::new()).await
    }

    /// Stores `text` as it is, as another release might.
    async fn store_text(&self, name: &str, text: &str) {
        let plan = |catalog: &Catalog| {
            Ok::<_, StoreError>(vec![ToolWrite {
                change: catalog.next_version(name, SourceKind::Api),
                upstream: None,
                definition: Some(text.into()),
            }])
        };
        self.registry.change(plan).await.unwrap();
    }
}

fn definition(fields: Value) -> ToolDefinition {
    ToolDefinition::read(fields, &Value::Null).unwrap()
}

fn admin() -> Arc<Principal> {
    Principal::named("admin".into())
}

async fn put(registry: &Registry, name: &str, fields: Value) -> Result<Registered, ChangeError> {
    let tools = [(name.to_owned(), definition(fields))];
    Ok(registry
        .put(&admin(), &tools, Naming::Exact)
        .await?
        .remove(0))
}

#[tokio::test]
async fn versions_count_real_changes_and_outlive_a_deletion() {
    let fixture = Fixture::new().await;
    let registries = [&fixture.replica().await, &fixture.registry];
    let steps = [
        (Some("a"), (1, true)),
        (Some("a"), (1, false)),
        (Some("b"), (2, false)),
        (None, (3, true)),
    ];
    // Each step goes to the process that has not seen the step before it.
    for ((description, expected), registry) in steps.into_iter().zip(registries.iter().cycle()) {
        if description.is_none() {
            registry.delete(&admin(), "pay").await.unwrap();
        }
        let fields = json!({"description": description});
        let Registered { tool, is_new } = put(registry, "pay", fields).await.unwrap();
        assert_eq!((tool.version, is_new), expected, "{description:?}");
    }
}

#[tokio::test]
async fn one_refused_tool_stores_none() {
    let Fixture {
        registry, _folder, ..
    } = Fixture::new().await;
    for (name, fields, expected) in [
        ("filed", json!({}), "is declared in tools.json"),
        ("fine", json!({}), "is taken"),
        ("no name", json!({}), "is no name"),
        (
            "far",
            json!({"executor": {"url": "ftp://a/"}}),
            "/executor/url",
        ),
    ] {
        let tools = [
            ("fine".into(), definition(json!({}))),
            (name.into(), definition(fields)),
        ];
        let refused = registry.put(&admin(), &tools, Naming::Exact).await;
        let message = refused.err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
        registry.refresh().await.unwrap();
        assert_eq!(
            (registry.catalog().len(), registry.catalog().revision),
            (1, 0)
        );
    }
}

#[tokio::test]
async fn a_breaker_lasts_until_its_executor_or_limits_change() {
    let Fixture {
        registry, _folder, ..
    } = Fixture::new().await;
    let first = json!({"executor": {"url": "http://127.0.0.1/a"}});
    for (field, value, is_kept) in [
        ("description", json!("New"), true),
        ("approval", json!({}), true),
        ("executor", json!({"url": "http://127.0.0.1/b"}), false),
        ("breaker", json!({"failures": 9}), false),
        ("max_in_flight", json!(1), false),
        ("rate_limit", json!({"calls": 1, "per_ms": 1}), false),
    ] {
        let mut second = first.clone();
        second[field] = value;
        let before = put(&registry, "pay", first.clone()).await.unwrap().tool;
        let after = put(&registry, "pay", second).await.unwrap().tool;
        assert_eq!(
            Arc::ptr_eq(&before.admission, &after.admission),
            is_kept,
            "{field}"
        );
    }
}

#[tokio::test]
async fn an_unreadable_definition_takes_its_tool_out_of_force_and_is_not_quoted() {
    let fixture = Fixture::new().await;
    let registry = &fixture.registry;
    for (text, reason) in [
        (r#"{"from_the_future": "hunter2"}"#, "from_the_future"),
        (r#"{"idempotent": "hunter2"}"#, "idempotent"),
        (r#"{"executor": "hunter2"}"#, "executor"),
        (r#"{} "hunter2""#, "not one JSON value"),
        ("hunter2", "expected"),
    ] {
        put(registry, "pay", json!({})).await.unwrap();
        assert_eq!(registry.catalog().unreadable().count(), 0);
        fixture.store_text("pay", text).await;
        for catalog in [registry.snapshot(), fixture.replica().await.snapshot()] {
            assert!(catalog.get("pay").is_none(), "{text}");
            let said = &catalog.unreadable().next().unwrap().reason;
            assert!(said.contains(reason) && !said.contains("hunter2"), "{said}");
        }
    }
}

#[tokio::test]
async fn a_call_in_a_namespace_finds_that_namespaces_tool_or_none() {
    let fixture = Fixture::new().await;
    for (name, namespace) in [
        ("search", Some("*")),
        ("crm.search", Some("crm")),
        ("pay", Some("billing")),
        ("clock", None),
    ] {
        let fields = json!({"namespace": namespace});
        put(&fixture.registry, name, fields).await.unwrap();
    }
    fixture.store_text("hr.search", "[").await;
    let catalog = fixture.registry.snapshot();
    for (namespace, name, expected) in [
        ("crm", "search", Some("crm.search")),
        ("billing", "search", Some("search")),
        ("hr", "search", None),
        ("billing", "pay", Some("pay")),
        ("crm", "pay", None),
        ("functions", "clock", Some("clock")),
        ("crm", "clock", None),
    ] {
        let found = catalog.find_in(namespace, name, &fixture.scope);
        assert_eq!(
            found.map(|tool| tool.name.as_str()),
            expected,
            "{namespace} {name}"
        );
    }
}
