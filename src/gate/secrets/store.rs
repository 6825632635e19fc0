//! The file of encrypted secrets in the data folder.

use std::collections::BTreeMap;
use std::path::PathBuf;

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
    preferred_key_place: KeyPlace,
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
        Self { home, preferred_key_place }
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

    /// Differs after any change, so that what `load` gave can be kept until then.
    pub fn stamp(&self) -> Option<(std::time::SystemTime, u64)> {
        let file = self.home.join(FILE).metadata().ok()?;
        Some((file.modified().ok()?, file.len()))
    }

    /// Every secret there is, for looking at past runs, which may hold any of them.
    pub fn load_all(&self) -> Result<Secrets, String> {
        let names: Vec<Text> = self.read()?.secrets.keys().map(Text::from).collect();
        let secrets = self.load(&names).map_err(|(_, why)| why)?;
        Ok(Secrets { is_for_showing: true, ..secrets })
    }

    /// An error comes with the name at fault.
    pub fn load<'a>(&self, names: impl IntoIterator<Item = &'a Text>) -> Result<Secrets, (Text, String)> {
        let mut names = names.into_iter().peekable();
        let Some(&first) = names.peek() else { return Ok(Secrets::default()) };
        let at_first = |why| (first.clone(), why);
        let contents = self.read().map_err(at_first)?;
        let key =
            Key::load(&self.home, contents.key.ok_or_else(|| at_first(contents.not_set(first)))?).map_err(at_first)?;
        let secret = |name: &Text| {
            let value = contents.value(&key, name)?;
            Ok(Secret {
                name: name.clone(),
                hosts: contents.secrets[name.as_str()].hosts.clone(),
                spellings: spellings::matcher(&value)?,
                value,
            })
        };
        let all = names.map(|name| secret(name).map_err(|why| (name.clone(), why))).collect::<Result<_, _>>()?;
        Ok(Secrets { all, key: Some(key), is_for_showing: false })
    }

    fn read(&self) -> Result<Contents, String> {
        let path = self.home.join(FILE);
        let contents: Contents = match std::fs::read(&path) {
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
        write_private(
            &self.home.join(FILE),
            &serde_json::to_string_pretty(&contents).map_err(|error| error.to_string())?,
        )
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
