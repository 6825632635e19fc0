//! The master key: AES-256-GCM, kept in the system's keychain or else in a file that only its owner can read.

use std::io::Write;
use std::path::Path;

use aes_gcm::aead::{Aead, Generate, Payload};
use aes_gcm::{Aes256Gcm, KeyInit, Nonce};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

const FILE: &str = "master.key";
const NONCE_BYTES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyPlace {
    Keychain,
    File,
}

pub(super) struct Key(Aes256Gcm);

fn keychain() -> keyring::Result<keyring::Entry> {
    keyring::Entry::new("tadka", "master key")
}

impl Key {
    /// Makes a key, unless one is there already: other secrets may depend on that.
    pub fn create(home: &Path, preferred: KeyPlace) -> Result<KeyPlace, String> {
        let key = STANDARD.encode(aes_gcm::Key::<Aes256Gcm>::generate());
        let keep_in_keychain = |entry: keyring::Entry| match entry.get_password() {
            Err(keyring::Error::NoEntry) => entry.set_password(&key),
            found => found.map(drop),
        };
        if preferred == KeyPlace::Keychain && keychain().and_then(keep_in_keychain).is_ok() {
            return Ok(KeyPlace::Keychain);
        }
        if !home.join(FILE).exists() {
            write_private(&home.join(FILE), &key)?;
        }
        Ok(KeyPlace::File)
    }

    pub fn load(home: &Path, place: KeyPlace) -> Result<Self, String> {
        let text = match place {
            KeyPlace::Keychain => keychain()
                .and_then(|entry| entry.get_password())
                .map_err(|error| format!("the master key is in your desktop's keychain, which is locked or cannot be reached from here; run Tadka in your desktop session ({error})")),
            KeyPlace::File => std::fs::read_to_string(home.join(FILE))
                .map_err(|error| format!("cannot read {}: {error}", home.join(FILE).display())),
        }?;
        let cipher = STANDARD.decode(text.trim()).ok().and_then(|key| Aes256Gcm::new_from_slice(&key).ok());
        cipher.map(Self).ok_or_else(|| "the master key is damaged".into())
    }

    /// `label` is not stored, but decrypting needs the same one.
    pub fn encrypt(&self, bytes: &[u8], label: &[u8]) -> Result<Vec<u8>, String> {
        let nonce = Nonce::generate();
        let encrypted =
            self.0.encrypt(&nonce, Payload { msg: bytes, aad: label }).map_err(|_| "it is too large to encrypt")?;
        Ok([&nonce[..], &encrypted].concat())
    }

    pub fn decrypt(&self, bytes: &[u8], label: &[u8]) -> Result<Vec<u8>, String> {
        let decrypt = |(nonce, encrypted): (&[u8; NONCE_BYTES], _)| {
            self.0.decrypt(nonce.into(), Payload { msg: encrypted, aad: label }).ok()
        };
        bytes
            .split_first_chunk()
            .and_then(decrypt)
            .ok_or_else(|| "it was changed outside Tadka, or encrypted with another master key".into())
    }
}

pub(super) fn write_private(path: &Path, text: &str) -> Result<(), String> {
    let fill = |file: &mut std::fs::File| {
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        file.write_all(text.as_bytes())
    };
    crate::write_atomically(path, fill).map_err(|error| format!("cannot write {}: {error}", path.display()))
}
