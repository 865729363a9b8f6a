//! A program's defaults for the settings that `GODEBUG` can change.
//!
//! They start as those of the Go version that go.work or go.mod names. That file's `godebug` lines
//! amend them, and then the root package's `//go:debug` lines.

use std::collections::BTreeMap;

use super::modules::language_version;
use crate::diagnostics::Diagnostic;
use crate::syntax::ast::{File, GoVersion};
use crate::syntax::directives::Kind;

/// Each version of Go that changed a default, and the settings that bring back the behaviour before it.
const CHANGES: [(u32, &str); 7] = [
    (19, "netedns0=0"),
    (21, "panicnil=1"),
    (22, "httplaxcontentlength=1 httpmuxgo121=1 tls10server=1 tlsrsakex=1 tlsunsafeekm=1"),
    (
        23,
        "asynctimerchan=1 gotypesalias=0 httpservecontentkeepheaders=1 tls3des=1 winreadlinkvolume=0 \
         winsymlink=0 x509keypairleaf=0 x509negativeserial=1",
    ),
    (
        24,
        "gotestjsonbuildtext=1 httpcookiemaxnum=0 multipathtcp=0 randseednop=0 rsa1024min=0 tlsmlkem=0 \
         urlmaxqueryparams=0 x509rsacrt=0 x509usepolicies=0",
    ),
    (25, "containermaxprocs=0 decoratemappings=0 tlssha1=1 updatemaxprocs=0 x509sha256skid=0"),
    (26, "cryptocustomrand=1 tlssecpmlkem=0 urlstrictcolons=0"),
];

/// The settings whose default is the same for every version.
const UNCHANGED: &str = "allowmultiplevcs dataindependenttiming embedfollowsymlinks execerrdot fips140 \
    fips140ems gocachehash gocachetest gocacheverify htmlmetacontenturlescape http2client http2debug \
    http2server installgoroot jstmpllitinterp multipartmaxheaders multipartmaxparts netdns randautoseed \
    tarinsecurepath tlsmaxrsasize x509usefallbackroots zipinsecurepath";

/// A `name=value` in the program's source.
#[derive(Clone)]
pub enum Setting {
    /// `default=go1.N`
    DefaultsOf(GoVersion),
    Named {
        name: String,
        value: String,
    },
}

pub struct Defaults {
    version: GoVersion,
    chosen: BTreeMap<String, String>,
}

impl Setting {
    pub fn parse(text: &str) -> Result<Setting, String> {
        let Some((name, value)) = text.split_once('=').filter(|_| !text.contains([' ', '\t', ',']))
        else {
            return Err(format!("malformed GODEBUG setting {text:?}: write one name=value"));
        };

        let is_known = UNCHANGED.split(' ').any(|known| known == name)
            || old_settings(GoVersion(0)).any(|(known, _)| known == name);
        match (name, value) {
            ("default", _) => match value.strip_prefix("go").and_then(language_version) {
                Some(version) if version <= GoVersion::LIBRARY => Ok(Setting::DefaultsOf(version)),
                _ => Err(format!("{text} must name a version up to go{}", GoVersion::LIBRARY)),
            },
            ("fips140", "only") => Err("gol does not support fips140=only".to_owned()),
            _ if is_known => Ok(Setting::Named { name: name.to_owned(), value: value.to_owned() }),
            _ => Err(format!("unknown GODEBUG setting {name}")),
        }
    }

    fn name(&self) -> &str {
        match self {
            Setting::DefaultsOf(_) => "default",
            Setting::Named { name, .. } => name,
        }
    }
}

impl Defaults {
    pub fn new(version: GoVersion, settings: &[Setting]) -> Defaults {
        let mut defaults = Defaults { version, chosen: BTreeMap::new() };
        settings.iter().cloned().for_each(|setting| defaults.apply(setting));
        defaults
    }

    /// Applies the `//go:debug` lines of `files`, among which none may repeat a setting.
    pub fn amend<'a>(
        &mut self,
        files: impl IntoIterator<Item = &'a File>,
        errors: &mut Vec<Diagnostic>,
    ) {
        let mut seen = BTreeMap::new();
        for file in files {
            let header = file.directives.iter().filter(|directive| directive.is_in_header);
            for directive in header.filter(|directive| directive.kind == Kind::Debug) {
                let setting = match Setting::parse(&directive.arguments) {
                    Ok(setting) => setting,
                    Err(title) => {
                        errors.push(Diagnostic::new(directive.span, title));
                        continue;
                    }
                };
                if let Some(earlier) = seen.insert(setting.name().to_owned(), directive.span) {
                    let title = format!("repeated //go:debug for {}", setting.name());
                    let error = Diagnostic::new(directive.span, title);
                    errors.push(error.with_secondary(earlier, "the first"));
                }
                self.apply(setting);
            }
        }
    }

    /// Those that differ from the latest Go's, written as in `GODEBUG`.
    pub fn text(&self) -> String {
        let mut settings: BTreeMap<&str, &str> = old_settings(self.version).collect();
        settings.extend(self.chosen.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        let settings: Vec<String> =
            settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
        settings.join(",")
    }

    fn apply(&mut self, setting: Setting) {
        match setting {
            Setting::DefaultsOf(version) => self.version = version,
            Setting::Named { name, value } => _ = self.chosen.insert(name, value),
        }
    }
}

/// The names and values that make the latest Go behave as `version` did.
fn old_settings(version: GoVersion) -> impl Iterator<Item = (&'static str, &'static str)> {
    let later = CHANGES.iter().filter(move |&&(changed, _)| version < GoVersion(changed));
    later
        .flat_map(|(_, settings)| settings.split(' '))
        .filter_map(|setting| setting.split_once('='))
}
