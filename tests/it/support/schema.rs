//! A schema of a test's own, on the PostgreSQL server that `TEST_POSTGRES_URL` names.

use tokio_postgres::NoTls;
use url::Url;

pub struct Schema {
    /// Connects with this schema as the search path.
    pub url: Url,
    pub name: String,
}

impl Schema {
    pub fn if_configured() -> Option<Self> {
        let mut url: Url = std::env::var("TEST_POSTGRES_URL").ok()?.parse().unwrap();
        let name = format!("test_{}", uuid::Uuid::now_v7().simple());
        url.query_pairs_mut()
            .append_pair("options", &format!("-csearch_path={name}"));
        let schema = Self { url, name };
        schema
            .run(&format!("CREATE SCHEMA {}", schema.name))
            .unwrap();
        Some(schema)
    }

    /// Through the pooler on `TEST_POOLER_PORT`, if there is one.
    pub fn gate_url(&self) -> Url {
        let mut url = self.url.clone();
        if let Ok(port) = std::env::var("TEST_POOLER_PORT") {
            url.set_port(Some(port.parse().unwrap())).unwrap();
        }
        url
    }

    /// On a thread of its own, so that it also works where nothing can be awaited.
    pub fn run(&self, sql: &str) -> Result<(), tokio_postgres::Error> {
        let work = async {
            let (client, connection) = tokio_postgres::connect(self.url.as_str(), NoTls).await?;
            tokio::spawn(connection);
            client.batch_execute(sql).await
        };
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let run = || runtime.enable_all().build().unwrap().block_on(work);
        std::thread::scope(|scope| scope.spawn(run).join().unwrap())
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        if let Err(error) = self.run(&format!("DROP SCHEMA {} CASCADE", self.name)) {
            eprintln!("the schema {} is left behind: {error:?}", self.name);
        }
    }
}
