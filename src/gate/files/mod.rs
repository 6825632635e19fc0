//! Reading and writing files.

mod held;
mod list;
mod located;
mod read;
mod write;

pub use held::HeldFiles;
pub use list::{ListFiles, Listed};
pub use located::Located;
pub use read::{FileStart, OpenFile, ReadStart};
pub use write::{Content, WriteFile, refuse_folder_name, write_atomically};

/// An I/O error as the end of a sentence that starts with the request.
fn failed(error: std::io::Error) -> String {
    match error.kind() {
        std::io::ErrorKind::NotFound => "failed: there is no such file".into(),
        _ => format!("failed: {error}"),
    }
}

/// Opening a pipe would hang, and replacing a device would break the machine.
fn refuse_special(metadata: &std::fs::Metadata) -> std::io::Result<()> {
    match metadata {
        plain if plain.is_file() => Ok(()),
        folder if folder.is_dir() => Err(std::io::Error::other("it is a folder")),
        _ => Err(std::io::Error::other("it is not a plain file")),
    }
}

/// Makes a folder that only its owner can enter. One that exists is left as it is.
pub fn create_private_folder(path: &std::path::Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
