//! The lists of tools that have been built from the latest catalog.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use bytes::Bytes;

use super::{Catalog, Registry};

/// Past this size, the lists that are kept are dropped for a new one.
const KEPT_BYTES: usize = 32 * 1024 * 1024;

#[derive(Default)]
pub(super) struct Listings {
    kept: Mutex<Kept>,
    /// A list takes many times its size to build, so one is built at a time.
    building: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Kept {
    /// Not its revision, which an upstream's tools can change without.
    catalog: Weak<Catalog>,
    texts: HashMap<String, Bytes>,
}

impl Listings {
    /// Those of `catalog`.
    fn kept(&self, catalog: &Arc<Catalog>) -> MutexGuard<'_, Kept> {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.catalog.as_ptr() != Arc::as_ptr(catalog) {
            kept.catalog = Arc::downgrade(catalog);
            kept.texts.clear();
        }
        kept
    }
}

impl Registry {
    /// What `build` makes of the latest catalog. `view` tells it from other lists of that catalog.
    pub async fn listing<E, F: Future<Output = Result<Vec<u8>, E>>>(
        &self,
        view: String,
        build: impl FnOnce(Arc<Catalog>) -> F,
    ) -> Result<Bytes, E> {
        let listings = &self.listings;
        let find = |catalog| listings.kept(&catalog).texts.get(&view).cloned();
        if let Some(text) = find(self.snapshot()) {
            return Ok(text);
        }
        let _building = listings.building.lock().await;
        let catalog = self.snapshot();
        if let Some(text) = find(Arc::clone(&catalog)) {
            return Ok(text);
        }
        let text = Bytes::from(build(Arc::clone(&catalog)).await?.into_boxed_slice());
        let mut kept = listings.kept(&catalog);
        if kept.texts.values().map(Bytes::len).sum::<usize>() + text.len() > KEPT_BYTES {
            kept.texts.clear();
        }
        kept.texts.insert(view, text.clone());
        Ok(text)
    }
}
