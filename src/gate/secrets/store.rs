//! The file of encrypted secrets in the data folder.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use tadka_flow::Text;

use super::key::{Key, KeyPlace, write_private};
use super::{Secret, Secrets, spellings};

const FILE: &str = "secrets.json";
const VERSION: u32 = 1;
/// Anything shorter would be hidden wherever it turns up by chance.
const SHORTEST: usize = 4;
const LONGEST: usize = 32_000;

pub struct SecretStore {
    home: PathBuf,
    file: PathBuf,
    preferred_key_place: KeyPlace,
    decrypted: parking_lot::Mutex<Decrypted>,
}

pub type Stamp = Option<(std::time::SystemTime, u64)>;

#[derive(Clone, Default)]
struct Decrypted {
    stamp: Stamp,
    all: Vec<Arc<Secret>>,
    key: Option<Arc<Key>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    version: u32,
    key: Option<KeyPlace>,
    secrets: BTreeMap<String, Stored>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    hosts: Vec<String>,
    encrypted: String,
}

impl SecretStore {
    pub fn new(home: PathBuf, preferred_key_place: KeyPlace) -> Self {
        Self { file: home.join(FILE), home, preferred_key_place, decrypted: Default::default() }
    }

    /// Each secret's name and the hosts that it is bound to.
    pub fn list(&self) -> Result<Vec<(String, Vec<String>)>, String> {
        Ok(self.read()?.secrets.into_iter().map(|(name, stored)| (name, stored.hosts)).collect())
    }

    /// With no `hosts`, a secret that is replaced keeps the ones that it had.
    pub fn set(&self, name: &str, value: &str, hosts: &[String]) -> Result<(), String> {
        if !name.starts_with(|first: char| first.is_ascii_alphabetic())
            || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        {
            return Err(format!(
                "{name:?} cannot be a secret's name; start with a letter, then use letters, digits and `_`"
            ));
        }
        if !(SHORTEST..=LONGEST).contains(&value.len()) {
            return Err(format!("a secret has from {SHORTEST} to {LONGEST} bytes, and this value has {}", value.len()));
        }
        self.change(|contents, key| {
            let kept = contents.secrets.get(name).filter(|_| hosts.is_empty()).map(|old| old.hosts.clone());
            contents.put(key, name, value, kept.as_deref().unwrap_or(hosts))
        })
    }

    /// From now on the secret goes to these hosts and no others. None lifts the limit.
    pub fn bind(&self, name: &str, hosts: &[String]) -> Result<(), String> {
        self.change(|contents, key| contents.put(key, name, &contents.value(key, name)?, hosts))
    }

    pub fn remove(&self, name: &str) -> Result<(), String> {
        self.change(|contents, _| contents.secrets.remove(name).map(drop).ok_or_else(|| contents.not_set(name)))
    }

    /// For looking at past runs, which may hold any secret.
    pub fn load_all(&self) -> Result<Secrets, String> {
        let Decrypted { all, key, .. } = self.decrypted()?;
        Ok(Secrets { all, key, is_for_showing: true })
    }

    /// The named secrets, and every other that is too long to turn up by chance, so that those are hidden too.
    /// An error comes with the name at fault.
    pub fn load<'a>(&self, names: impl Iterator<Item = &'a Text> + Clone) -> Result<Secrets, (Text, String)> {
        let Decrypted { mut all, key, .. } = match (self.decrypted(), names.clone().next()) {
            (Ok(decrypted), _) => decrypted,
            (Err(why), Some(first)) => return Err((first.clone(), why)),
            // A flow that uses no secret runs even where the keychain is locked.
            (Err(_), None) => Default::default(),
        };
        if let Some(missing) = names.clone().find(|name| !all.iter().any(|secret| secret.name == **name)) {
            let why_not = |contents: Contents| {
                key.as_ref()
                    .and_then(|key| contents.value(key, missing).err())
                    .unwrap_or_else(|| contents.not_set(missing))
            };
            return Err((missing.clone(), self.read().map_or_else(|why| why, why_not)));
        }
        all.retain(|secret| {
            secret.value.len() >= spellings::TOO_LONG_FOR_CHANCE || names.clone().any(|name| *name == secret.name)
        });
        Ok(Secrets { all, key, is_for_showing: false })
    }

    /// Differs after any change, so that what `load` gave can be kept until then.
    pub fn stamp(&self) -> Stamp {
        let file = self.file.metadata().ok()?;
        Some((file.modified().ok()?, file.len()))
    }

    /// Every secret that can be read. It is kept until the file changes, for all flows to share.
    fn decrypted(&self) -> Result<Decrypted, String> {
        let (stamp, mut kept) = (self.stamp(), self.decrypted.lock());
        if kept.stamp != stamp {
            let contents = self.read()?;
            let key =
                contents.key.map(|place| crate::blocking(|| Key::load(&self.home, place))).transpose()?.map(Arc::new);
            let secret = |(name, stored): (&String, &Stored)| {
                let value = contents.value(key.as_ref()?, name).ok()?;
                Some(Arc::new(Secret {
                    name: name.into(),
                    hosts: stored.hosts.clone(),
                    spellings: spellings::matcher(&value).ok()?,
                    value,
                }))
            };
            *kept = Decrypted { stamp, all: contents.secrets.iter().filter_map(secret).collect(), key };
        }
        Ok(kept.clone())
    }

    fn read(&self) -> Result<Contents, String> {
        let path = &self.file;
        let contents: Contents = match std::fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                return Ok(Contents { version: VERSION, ..Contents::default() });
            }
            bytes => bytes
                .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
                .map_err(|error| format!("cannot read {}: {error}", path.display()))?,
        };
        if contents.version > VERSION {
            Err(format!("{} was written by a newer Tadka; upgrade this one", path.display()))
        } else {
            Ok(contents)
        }
    }

    fn change(&self, edit: impl FnOnce(&mut Contents, &Key) -> Result<(), String>) -> Result<(), String> {
        let lock = crate::create_private_folder(&self.home)
            .and_then(|()| std::fs::File::create(self.home.join("secrets.lock")));
        let _lock = lock
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|error| format!("cannot use {}: {error}", self.home.display()))?;
        let mut contents = self.read()?;
        let place = contents.key.map_or_else(|| Key::create(&self.home, self.preferred_key_place), Ok)?;
        contents.key = Some(place);
        edit(&mut contents, &Key::load(&self.home, place)?)?;
        write_private(&self.file, &serde_json::to_string_pretty(&contents).map_err(|error| error.to_string())?)
    }
}

impl Contents {
    fn put(&mut self, key: &Key, name: &str, value: &str, hosts: &[String]) -> Result<(), String> {
        let hosts = hosts.iter().map(|host| plain_host(host)).collect::<Result<Vec<_>, _>>()?;
        let encrypted = STANDARD.encode(key.encrypt(value.as_bytes(), &label(name, &hosts))?);
        self.secrets.insert(name.to_owned(), Stored { hosts, encrypted });
        Ok(())
    }

    fn value(&self, key: &Key, name: &str) -> Result<String, String> {
        let stored = self.secrets.get(name).ok_or_else(|| self.not_set(name))?;
        let bytes = key.decrypt(&STANDARD.decode(&stored.encrypted).unwrap_or_default(), &label(name, &stored.hosts));
        bytes.map(String::from_utf8_lossy_owned).map_err(|why| format!("the secret {name} cannot be read: {why}"))
    }

    fn not_set(&self, name: &str) -> String {
        match tadka_flow::nearest(name, self.secrets.keys().map(String::as_str)) {
            Some(near) => {
                format!("the secret {name} is not set; did you mean {near}? To set it, run `tadka secret set {name}`")
            }
            None => format!("the secret {name} is not set; run `tadka secret set {name}`"),
        }
    }
}

/// Ties a value to its name and hosts, so that editing the file cannot send it elsewhere.
fn label(name: &str, hosts: &[String]) -> Vec<u8> {
    format!("{name} {}", hosts.join(" ")).into_bytes()
}

/// `example.com`, `example.com:8443` or `*.example.com`, also from a pasted URL.
fn plain_host(written: &str) -> Result<String, String> {
    let bare = written.trim().split_once("://").map_or(written.trim(), |(_, rest)| rest);
    let (wildcard, name) = bare.strip_prefix("*.").map_or(("", bare), |name| ("*.", name));
    let url = url::Url::parse(&format!("http://{name}"))
        .ok()
        .filter(|_| !name.contains('*'))
        .ok_or_else(|| format!("{written:?} is not a host"))?;
    Ok(format!("{wildcard}{}", &url[url::Position::BeforeHost..url::Position::AfterPort]))
}
