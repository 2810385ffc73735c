//! Compiled schemas, kept by content. The cache is bounded in entries and in memory.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use moka::{policy::EvictionPolicy, sync::Cache};
use ring::digest::{Context, SHA256, SHA256_OUTPUT_LEN};

use super::{Options, Schema, SchemaError, text};
use crate::config::Limits;

/// The cache for the schemas of requests is this many times smaller than that for tools'.
const REQUESTS_DIVISOR: u64 = 8;

type Key = ([u8; SHA256_OUTPUT_LEN], Options);

/// A schema's text and options, not yet compiled. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Source {
    text: Arc<str>,
    key: Key,
    is_from_request: bool,
}

impl Source {
    /// The text `null` stands for a schema without constraints.
    pub fn new(json_text: &str, options: Options) -> Self {
        let mut hash = Context::new(&SHA256);
        text::without_spacing(json_text, |piece| hash.update(piece));
        let mut digest = [0; SHA256_OUTPUT_LEN];
        digest.copy_from_slice(hash.finish().as_ref());
        Self {
            text: json_text.into(),
            key: (digest, options),
            is_from_request: false,
        }
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// For a schema that any agent can send. Those are cached apart, so they evict no tool's.
    pub fn sent_with_request(self) -> Self {
        Self {
            is_from_request: true,
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct CacheStats {
    pub hits: u64,
    pub compiles: u64,
    pub entries: u64,
}

pub struct Schemas {
    of_tools: Cache<Key, Arc<Schema>>,
    of_requests: Cache<Key, Arc<Schema>>,
    limits: Limits,
    hits: AtomicU64,
    compiles: AtomicU64,
}

/// It has a single capacity, in bytes. Weighing each entry as at least `bytes / entries` makes it
/// bound the number of entries too.
fn cache(entries: u64, bytes: u64) -> Cache<Key, Arc<Schema>> {
    let entries = entries.max(1);
    let share = bytes.div_ceil(entries).clamp(1, u32::MAX.into());
    Cache::builder()
        .max_capacity(share.saturating_mul(entries))
        .eviction_policy(EvictionPolicy::lru())
        .weigher(move |_, schema: &Arc<Schema>| {
            u32::try_from(share.max(schema.weight() as u64)).unwrap_or(u32::MAX)
        })
        .build()
}

impl Schemas {
    pub fn new(limits: &Limits) -> Self {
        let (entries, bytes) = (
            limits.cached_validators,
            limits.cached_validator_bytes as u64,
        );
        Self {
            of_tools: cache(entries, bytes),
            of_requests: cache(entries / REQUESTS_DIVISOR, bytes / REQUESTS_DIVISOR),
            limits: limits.clone(),
            hits: AtomicU64::new(0),
            compiles: AtomicU64::new(0),
        }
    }

    fn cache_for(&self, source: &Source) -> &Cache<Key, Arc<Schema>> {
        match source.is_from_request {
            true => &self.of_requests,
            false => &self.of_tools,
        }
    }

    /// The compiled schema, if it is in the cache. Never compiles.
    pub fn cached(&self, source: &Source) -> Option<Arc<Schema>> {
        let schema = self.cache_for(source).get(&source.key)?;
        self.hits.fetch_add(1, Ordering::Relaxed);
        Some(schema)
    }

    /// Callers that ask for the same schema at once share one compilation.
    pub fn compile(&self, source: &Source) -> Result<Arc<Schema>, SchemaError> {
        if let Some(schema) = self.cached(source) {
            return Ok(schema);
        }
        let compile = || {
            self.compiles.fetch_add(1, Ordering::Relaxed);
            Schema::compile(&source.text, source.key.1, &self.limits).map(Arc::new)
        };
        self.cache_for(source)
            .try_get_with(source.key, compile)
            .map_err(Arc::unwrap_or_clone)
    }

    pub fn stats(&self) -> CacheStats {
        let caches = [&self.of_tools, &self.of_requests];
        caches.iter().for_each(|cache| cache.run_pending_tasks());
        CacheStats {
            hits: self.hits.load(Ordering::Relaxed),
            compiles: self.compiles.load(Ordering::Relaxed),
            entries: caches.iter().map(|cache| cache.entry_count()).sum(),
        }
    }
}
