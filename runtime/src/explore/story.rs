//! How a failing run came about, in words: who was stopped where, who overtook, and when the clock leapt.

use std::time::Duration;

use super::trial::Trial;
use crate::Program;
use crate::scheduler::simulation::record::{Scene, Stepper, Symptom};
use crate::scheduler::simulation::seed::{Action, Departure};
use crate::trace::{Event, Place, Trace};

const DEPARTURES_SHOWN: usize = 40;
const EVENTS_SHOWN: usize = 16;

/// The trial was traced.
pub fn tell(trial: &Trial, program: &dyn Program) -> String {
    let record = &trial.record;
    let mut story = format!("{}\n", heading(&record.departures, &record.scenes));

    let left_out = record.departures.len().saturating_sub(DEPARTURES_SHOWN);
    if left_out > 0 {
        story += &format!("{:>11}  {left_out} of them are left out\n", "...");
    }
    for (departure, scene) in record.departures.iter().zip(&record.scenes).skip(left_out) {
        let time = format!("{:.3?}", Duration::from_nanos(scene.time as u64));
        story += &format!("{time:>11}  {}\n", sentence(departure, scene, program));
    }

    let events = leading_up_to(record.symptom.as_ref(), &trial.trace).story(program, EVENTS_SHOWN);
    format!("{story}\nlast scheduling events:\n{events}")
}

fn heading(departures: &[Departure], scenes: &[Scene]) -> String {
    let mut counts =
        [(0, "preemption", ""), (0, "change", " of order"), (0, "leap", " of the clock")];
    for (departure, scene) in departures.iter().zip(scenes) {
        let kind = match (departure.action, scene.stepper) {
            (Action::Run { goroutine }, Stepper::Runs(_))
                if goroutine != departure.at.goroutine =>
            {
                0
            }
            (Action::Run { .. }, _) => 1,
            (Action::Leap { .. }, _) => 2,
        };
        counts[kind].0 += 1;
    }

    let phrase = |(count, noun, rest): (usize, &str, &str)| {
        format!("{count} {noun}{}{rest}", if count == 1 { "" } else { "s" })
    };
    match &Vec::from_iter(counts.into_iter().filter(|(count, ..)| *count > 0).map(phrase))[..] {
        [] => "it takes no preemption: each goroutine runs until it blocks, in turn".into(),
        [only] => format!("it takes {only}:"),
        [first @ .., last] => format!("it takes {} and {last}:", first.join(", ")),
    }
}

fn sentence(departure: &Departure, scene: &Scene, program: &dyn Program) -> String {
    let at = |preposition: &str, place: Place| {
        let frame = place.frame(program).filter(|frame| frame.line != 0);
        frame
            .map(|frame| format!(" {preposition} {}:{}", frame.file, frame.line))
            .unwrap_or_default()
    };
    let stepper = departure.at.goroutine;
    let state = match scene.stepper {
        Stepper::Runs(place) => format!("G{stepper} is stopped{}", at("at", place)),
        Stepper::Waits(place) => format!("G{stepper} waits{}", at("at", place)),
        Stepper::HasEnded => format!("G{stepper} ends"),
    };

    match (departure.action, scene.stepper) {
        (Action::Leap { microseconds }, _) => {
            format!(
                "{state}, and the clock leaps by {:?}",
                Duration::from_micros(microseconds.into())
            )
        }
        (Action::Run { goroutine }, Stepper::Runs(place)) if goroutine == stepper => {
            format!("G{stepper} runs on{}, although others have waited for long", at("at", place))
        }
        (Action::Run { goroutine }, Stepper::Runs(_)) => {
            format!("{state}, and G{goroutine} overtakes it{}", at("from", scene.next))
        }
        (Action::Run { goroutine }, _) => {
            format!("{state}, and G{goroutine} goes first{}", at("from", scene.next))
        }
    }
}

/// The events until the last that befell a culprit. A hang may be noticed only after a ticker has long
/// run on alone.
fn leading_up_to(symptom: Option<&Symptom>, trace: &Trace) -> Trace {
    let mut trace = trace.clone();
    if let Some(Symptom { time, culprits, .. }) = symptom {
        let ids = rustc_hash::FxHashSet::from_iter(culprits.iter().map(|(id, _)| *id));
        let matters = |event: &Event| event.time <= *time && ids.contains(&event.g);
        trace.events.truncate(trace.events.iter().rposition(matters).map_or(0, |last| last + 1));
    }
    trace
}
