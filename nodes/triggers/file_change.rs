use chrono::SecondsFormat;
use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, EachItem, Effect, Faults, Output, Result, Trigger};
use tadka_flow::{Duration, Family, FilledPath, Object, Role};
use tadka_gate::{Entry, ListFiles, Listed, Offer};

const USUAL_SETTLE: std::time::Duration = std::time::Duration::from_secs(3);

/// Starts the flow when a file is added or changed, once it has stopped growing.
///
/// It gives `{path, name, bytes, modified}` for each. Hidden files, links and unfinished downloads are left out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileChange {
    /// A folder or one file, relative to the flow's folder.
    path: String,
    /// Only the names that match, in any letter case, such as `*.{csv,tsv}`.
    pattern: Option<String>,
    /// Also watch the folders inside it.
    #[serde(default)]
    recursive: bool,
    /// How long a file must stay unchanged to count as complete. Without it, 3 s.
    settle: Option<Duration>,
}

impl Declaration for FileChange {
    const NAME: &str = "file_change";
    const FAMILY: Family = Family::Triggers;
    const ROLE: Role = Role::Trigger;
    const EXAMPLE: &str = "path = \".\"\npattern = \"*.csv\"";

    fn check(&self, faults: &mut Faults) {
        if self.path.contains(['*', '{']) {
            faults.report("path", "`path` is a fixed folder or file; choose its files with `pattern`");
        }
        if let Err(why) = self.matcher() {
            faults.report("pattern", why);
        }
    }

    fn behaviour(self) -> Behaviour {
        let trigger = Trigger::Files { path: self.path(), is_recursive: self.recursive, settle: self.settle() };
        Behaviour::each_item(self).fired_by(Some(trigger)).claiming_entries(true)
    }
}

impl FileChange {
    fn path(&self) -> FilledPath {
        FilledPath { path: self.path.clone().into(), inside: None }
    }

    fn settle(&self) -> std::time::Duration {
        self.settle.map_or(USUAL_SETTLE, |settle| settle.0)
    }

    fn matcher(&self) -> Result<GlobMatcher, String> {
        let glob = GlobBuilder::new(self.pattern.as_deref().unwrap_or("*")).case_insensitive(true).build();
        glob.map(|glob| glob.compile_matcher()).map_err(|error| format!("this is not a pattern: {}", error.kind()))
    }
}

impl EachItem for FileChange {
    fn effect(&self) -> Effect {
        Effect::Read
    }

    async fn run(&self, cx: &Context<'_>) -> Result<Output> {
        let (place, matcher) = (cx.locate(&self.path())?, self.matcher()?);
        let source = place.to_string();
        // A file that is noted while it still grows differs by the time that it settles, and so is new.
        let settle = if cx.is_baseline() { Default::default() } else { self.settle() };
        let files = cx.read(&ListFiles { place, is_recursive: self.recursive, settle }).await?.head;
        let entry = |Listed { modified, name, path, bytes }| {
            let key = format!("{name} {bytes} {modified:?}");
            let modified = chrono::DateTime::to_rfc3339_opts(&modified, SecondsFormat::Secs, true);
            let value = Object::from_iter([
                ("path", String::into(path)),
                ("name", String::into(name)),
                ("bytes", u64::into(bytes)),
                ("modified", modified.into()),
            ]);
            Entry { source: source.clone(), key, value: value.into() }
        };
        let entries = files.into_iter().filter(|file| matcher.is_match(&file.name)).map(entry).collect();
        cx.only_new(vec![Offer::noting(source, &())], entries).await
    }
}
