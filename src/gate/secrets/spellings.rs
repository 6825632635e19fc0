//! Every way that a secret's value is commonly written on its way out or back.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::bytes::{Regex, RegexBuilder};

/// Shorter stretches of base64 turn up by chance.
const SHORTEST_BASE64: usize = 6;
pub(super) const TOO_LONG_FOR_CHANCE: usize = 12;

pub(super) fn matcher(value: &str) -> Result<Regex, String> {
    let mut forms = vec![value.chars().map(escapes).collect::<String>()];
    // Base64 depends on where the value starts within a group of three bytes, and its edges on the neighbours.
    for offset in 0..3 {
        let encoded = STANDARD_NO_PAD.encode([&vec![0; offset], value.as_bytes()].concat());
        let (start, end) = ((offset * 8).div_ceil(6), (offset + value.len()) * 8 / 6);
        if end - start >= SHORTEST_BASE64 {
            let letter = |letter| match letter {
                '+' => format!("(?:-|{})", escapes('+')),
                '/' => format!("(?:_|{})", escapes('/')),
                other => other.to_string(),
            };
            forms.push(encoded[start..end].chars().map(letter).collect());
        }
    }
    // A long value is as good as shown in another letter case, and does not turn up in one by chance.
    if value.len() >= TOO_LONG_FOR_CHANCE {
        forms[0] = format!("(?i:{})", forms[0]);
    }
    RegexBuilder::new(&forms.join("|")).size_limit(100_000_000).build().map_err(|_| "the secret is too long".into())
}

/// One character as itself, percent-encoded once or twice, or escaped for JSON or HTML.
fn escapes(character: char) -> String {
    if character.is_ascii_alphanumeric() {
        return character.into();
    }
    let plain = regex::escape(&character.to_string());
    let percent: String = character.to_string().bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    let unicode: String = character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\u{unit:04x}")).collect();
    let special = match character {
        ' ' => r"|\+",
        '\n' => r"|\\n",
        '\r' => r"|\\r",
        '\t' => r"|\\t",
        '&' => "|&amp;",
        '<' => "|&lt;",
        '>' => "|&gt;",
        '"' => r#"|&quot;|"""#,
        _ => "",
    };
    format!(r"(?:(?i-u:{percent}|{unicode}|&#0*{0};|&#x0*{0:x};){special}|\\*{plain})", u32::from(character))
}
