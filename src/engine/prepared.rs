//! One version of a flow, ready to run many times.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tadka_flow::Remark;
use tadka_gate::{SecretStore, Secrets, Stamp};

use crate::store::runs::Snapshot;
use crate::{Engine, Plan, Refusal, Sources};

pub(crate) struct Prepared {
    pub plan: Arc<Plan>,
    pub sources: Sources,
    pub hash: Vec<u8>,
    secrets: Mutex<Option<(Stamp, Arc<Secrets>)>>,
}

/// The versions in use, by hash, so that a thousand runs waking at once share one.
pub(crate) type InUse = Mutex<HashMap<Vec<u8>, Weak<Prepared>>>;

impl Engine {
    pub(crate) fn prepare(&self, mut sources: Sources) -> Result<Arc<Prepared>, Refusal> {
        let plan = Plan::load(&self.registry, &mut sources).map_err(Refusal::Problems)?;
        let json = serde_json::to_string(&sources).map_err(|error| format!("the flow cannot be recorded: {error}"))?;
        let prepared =
            Arc::new(Prepared { plan, sources, hash: Sha256::digest(json).to_vec(), secrets: Mutex::default() });
        let mut in_use = self.in_use.lock();
        if in_use.len() == in_use.capacity() {
            in_use.retain(|_, prepared| prepared.strong_count() > 0);
        }
        in_use.insert(prepared.hash.clone(), Arc::downgrade(&prepared));
        Ok(prepared)
    }

    pub(crate) fn restore(&self, snapshot: &Snapshot) -> Result<Arc<Prepared>, String> {
        let in_use = self.in_use.lock().get(&snapshot.hash).and_then(Weak::upgrade);
        in_use.map_or_else(|| self.prepare(snapshot.sources()?).map_err(|refusal| refusal.to_string()), Ok)
    }
}

impl Prepared {
    /// A missing secret stops a run before it starts, not halfway.
    pub fn secrets(&self, store: &SecretStore) -> Result<Arc<Secrets>, Remark> {
        let names = &self.plan.secrets;
        let stamp = store.stamp();
        if let Some((_, secrets)) = self.secrets.lock().as_ref().filter(|(loaded_at, _)| *loaded_at == stamp) {
            return Ok(secrets.clone());
        }
        let loaded = store.load(names.keys());
        let secrets = Arc::new(loaded.map_err(|(name, message)| Remark { node: names[&name].clone(), message })?);
        *self.secrets.lock() = Some((stamp, secrets.clone()));
        Ok(secrets)
    }
}
