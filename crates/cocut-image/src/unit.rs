//! Units of length for a volume's spacing.

/// Each known unit's length in metres, and its spellings. The first spelling is the one written.
const KNOWN_UNITS: &[(f64, &[&str])] = &[
    (1e-12, &["pm", "picometer", "picometre"]),
    (1e-10, &["angstrom", "å", "\\u00c5", "\\u212b", "a"]),
    (1e-9, &["nm", "nanometer", "nanometre"]),
    (1e-6, &["um", "µm", "μm", "\\u00b5m", "\\u03bcm", "micron", "micrometer", "micrometre"]),
    (1e-3, &["mm", "millimeter", "millimetre"]),
    (1e-2, &["cm", "centimeter", "centimetre"]),
    (0.0254, &["inch", "in", "inches"]),
    (1.0, &["m", "meter", "metre"]),
    (1e3, &["km", "kilometer", "kilometre"]),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// ASCII, because it is written to a TIFF tag.
    pub name: String,
    /// The length in metres, if the unit is known.
    pub metres: Option<f64>,
}

impl Unit {
    /// Returns `None` for the names that mean "uncalibrated".
    pub fn parse(name: &str) -> Option<Self> {
        let lowercase = name.trim().to_lowercase();
        let spellings = [lowercase.as_str(), lowercase.strip_suffix('s').unwrap_or_default()];
        if lowercase.is_empty() || spellings.contains(&"pixel") {
            return None;
        }
        // `ms` is a time, so only names longer than a symbol have a plural.
        let spellings = &spellings[..if lowercase.len() > 3 { 2 } else { 1 }];
        let known = KNOWN_UNITS.iter().find(|(_, all)| spellings.iter().any(|s| all.contains(s)));
        Some(match known {
            Some(&(metres, names)) => Self { name: names[0].into(), metres: Some(metres) },
            None => Self { name: name.replace(|c: char| !c.is_ascii(), "?"), metres: None },
        })
    }

    /// The factor that converts a length in this unit to `target`, if one is known.
    pub fn get_factor_to(&self, target: &Self) -> Option<f64> {
        if self == target { Some(1.0) } else { Some(self.metres? / target.metres?) }
    }
}
