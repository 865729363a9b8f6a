//! The format that `go tool pprof` reads: the messages of its `profile.proto`, compressed by gzip.

use std::io::{self, Write};
use std::time::UNIX_EPOCH;

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use rustc_hash::FxHashMap;

use super::{Measure, Profile};

impl Profile {
    pub fn write_pprof(&self, out: impl Write) -> io::Result<()> {
        let mut compressed = GzEncoder::new(out, Compression::fast());
        compressed.write_all(&self.message().encode_to_vec())?;
        compressed.finish().map(drop)
    }

    fn message(&self) -> Whole {
        let mut strings = Strings::default();
        strings.index("");
        let (types, period) = match &self.measure {
            Measure::Time(period) => {
                (vec![("samples", "count"), ("cpu", "nanoseconds")], period.as_nanos() as u64)
            }
            Measure::Count(name) => (vec![(name.as_str(), "count")], 1),
        };
        let types: Vec<ValueType> = types
            .into_iter()
            .map(|(name, unit)| ValueType { name: strings.index(name), unit: strings.index(unit) })
            .collect();

        // Ids count from 1.
        let samples = self.samples.iter().map(|sample| Sample {
            locations: sample.stack.iter().map(|&index| index as u64 + 1).collect(),
            values: [sample.count, sample.count * period][..types.len()].to_vec(),
        });

        let mut functions = Vec::new();
        let mut function_ids = FxHashMap::default();
        let mut locations = Vec::new();
        for (location, id) in self.locations.iter().zip(1..) {
            let mut lines = Vec::new();
            for frame in &location.frames {
                let (name, file) =
                    (strings.index(&frame.function), strings.index(frame.long_file()));
                let function = *function_ids.entry((name, file)).or_insert_with(|| {
                    let id = functions.len() as u64 + 1;
                    functions.push(Function { id, name, file });
                    id
                });
                lines.push(Line { function, line: frame.line.into() });
            }
            locations.push(Location { id, mapping: 1, address: location.address as u64, lines });
        }

        // It says that everything has its name, so that pprof looks for no binary.
        let mapping = Mapping {
            id: 1,
            has_functions: true,
            has_files: true,
            has_lines: true,
            has_inlined_frames: true,
        };
        Whole {
            samples: samples.collect(),
            mappings: vec![mapping],
            locations,
            functions,
            strings: strings.list,
            start: self.start.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64,
            duration: self.duration.as_nanos() as u64,
            period_type: types.last().copied(),
            period,
            types,
        }
    }
}

/// The messages name each string by its place in one list.
#[derive(Default)]
struct Strings<'a> {
    list: Vec<String>,
    indices: FxHashMap<&'a str, u64>,
}

impl<'a> Strings<'a> {
    fn index(&mut self, text: &'a str) -> u64 {
        *self.indices.entry(text).or_insert_with(|| {
            self.list.push(text.to_owned());
            self.list.len() as u64 - 1
        })
    }
}

// A field without a tag has the one after that of the field before it.

#[derive(Message)]
struct Whole {
    #[prost(message, repeated)]
    types: Vec<ValueType>,
    #[prost(message, repeated)]
    samples: Vec<Sample>,
    #[prost(message, repeated)]
    mappings: Vec<Mapping>,
    #[prost(message, repeated)]
    locations: Vec<Location>,
    #[prost(message, repeated)]
    functions: Vec<Function>,
    #[prost(string, repeated)]
    strings: Vec<String>,
    /// In nanoseconds, as are the duration and a period of time.
    #[prost(uint64, tag = "9")]
    start: u64,
    #[prost(uint64)]
    duration: u64,
    #[prost(message)]
    period_type: Option<ValueType>,
    #[prost(uint64)]
    period: u64,
}

#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(uint64)]
    name: u64,
    #[prost(uint64)]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated)]
    locations: Vec<u64>,
    #[prost(uint64, repeated)]
    values: Vec<u64>,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64)]
    id: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
    #[prost(bool)]
    has_files: bool,
    #[prost(bool)]
    has_lines: bool,
    #[prost(bool)]
    has_inlined_frames: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64)]
    id: u64,
    #[prost(uint64)]
    mapping: u64,
    #[prost(uint64)]
    address: u64,
    #[prost(message, repeated)]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64)]
    function: u64,
    #[prost(uint64)]
    line: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64)]
    id: u64,
    #[prost(uint64)]
    name: u64,
    #[prost(uint64, tag = "4")]
    file: u64,
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use prost::Message;

    use crate::profile::{Activity, Counts, Measure, Profile};
    use crate::program::Frame;

    /// The numbers of the fields are those of `profile.proto`.
    #[test]
    fn each_field_has_its_number() {
        let frame = |name: &str, line| Frame {
            function: name.to_owned(),
            file: "x".to_owned(),
            line,
            ..Activity::frame_at(Activity::Compile as usize).unwrap()
        };
        let counts = Counts::from_iter([(vec![0x40, 0x40], 3)]);
        let measure = Measure::Time(Duration::from_nanos(10));
        let profile = Profile {
            start: UNIX_EPOCH + Duration::from_nanos(5),
            duration: Duration::from_nanos(6),
            ..Profile::new(measure, counts, |_| vec![frame("f", 7), frame("g", 8)])
        };

        let expected: [&[u8]; _] = [
            b"\x0a\x04\x08\x01\x10\x02\x0a\x04\x08\x03\x10\x04", // types
            b"\x12\x08\x0a\x02\x01\x01\x12\x02\x03\x1e",         // sample
            b"\x1a\x0a\x08\x01\x38\x01\x40\x01\x48\x01\x50\x01", // mapping
            b"\x22\x12\x08\x01\x10\x01\x18\x40\x22\x04\x08\x01\x10\x07\x22\x04\x08\x02\x10\x08", // location
            b"\x2a\x06\x08\x01\x10\x05\x20\x06\x2a\x06\x08\x02\x10\x07\x20\x06", // functions
            b"2\x002\x07samples2\x05count2\x03cpu2\x0bnanoseconds2\x01f2\x01x2\x01g", // strings
            b"\x48\x05\x50\x06\x5a\x04\x08\x03\x10\x04\x60\x0a",                 // times and period
        ];
        assert_eq!(profile.message().encode_to_vec(), expected.concat());
    }
}
