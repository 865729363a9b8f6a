//! Judges a search's runs in the order of their seeds, and sorts the failures into distinct ones.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::ControlFlow;

use super::trial::Trial;
use super::{Fault, Leaks, Places, Progress, Search};

/// How many of a failure's schedules are kept. One of them may shrink much further than another.
const CANDIDATES: usize = 8;

pub struct Tally<'a> {
    search: &'a Search,
    progress: Progress,
    /// Runs that have finished before an earlier one, by their index.
    early: BTreeMap<u64, Trial>,
    groups: BTreeMap<(Fault, Places), Group>,
    /// Where every run has left goroutines that came to its end without a leap, once there has been one.
    usual_leaks: Option<Places>,
}

/// The runs that have failed in the same way.
pub struct Group {
    pub fault: Fault,
    pub places: Places,
    /// Of the first, from 1.
    pub number: u64,
    pub count: u64,
    /// Those with the fewest departures, in that order. There is at least one.
    pub simplest: Vec<Trial>,
}

impl Tally<'_> {
    pub fn new(search: &Search) -> Tally<'_> {
        Tally {
            search,
            progress: Progress::default(),
            early: BTreeMap::new(),
            groups: BTreeMap::new(),
            usual_leaks: (search.leaks != Leaks::Occasional).then(Places::new),
        }
    }

    /// Says whether the search is to go on.
    pub fn add(&mut self, index: u64, trial: Trial) -> ControlFlow<()> {
        self.early.insert(index, trial);
        while !(self.search.stops_at_first_failure && self.first_failure().is_some()) {
            match self.early.remove(&self.progress.finished) {
                Some(trial) => self.judge(trial),
                None => return ControlFlow::Continue(()),
            }
        }
        ControlFlow::Break(())
    }

    fn judge(&mut self, trial: Trial) {
        self.progress.finished += 1;
        self.progress.bounded += u64::from(trial.record.is_cut);
        self.progress.excused += u64::from(trial.is_excused);

        let (fault, places) = match &trial.failure {
            Some(failure) => (Some(failure.fault), failure.places_beside(&Places::new())),
            None => (None, Places::new()),
        };
        let came_to_its_end = !trial.record.is_cut && matches!(fault, None | Some(Fault::Leak));
        if came_to_its_end && !trial.record.has_leapt {
            let usual = self.usual_leaks.get_or_insert_with(|| places.clone());
            usual.retain(|place| places.contains(place));
        }

        if let Some(fault) = fault {
            let number = self.progress.finished;
            let simplest = vec![trial];
            let group = Group { fault, places: places.clone(), number, count: 1, simplest };
            match self.groups.entry((fault, places)) {
                Entry::Vacant(entry) => _ = entry.insert(group),
                Entry::Occupied(entry) => entry.into_mut().absorb(group),
            }
        }
    }

    fn first_failure(&self) -> Option<&Group> {
        let failures = self.groups.values().filter(|group| !group.is_usual(&self.usual_leaks));
        failures.min_by_key(|group| group.number)
    }

    pub fn progress(&self) -> Progress {
        let failing_seed = self.first_failure().map(|group| group.simplest[0].seed.number);
        Progress { failing_seed, ..self.progress }
    }

    /// The distinct failures in the order in which they were met, and the usual leaks.
    ///
    /// A deadlock catches its bystanders at various places. So a failure that shows wherever another of
    /// its kind does, and elsewhere too, is taken for that one.
    pub fn conclude(self) -> (Vec<Group>, Places) {
        let mut groups = Vec::from_iter(self.groups.into_values());
        groups.retain(|group| !group.is_usual(&self.usual_leaks));
        let usual_leaks = self.usual_leaks.unwrap_or_default();
        for group in groups.iter_mut().filter(|group| group.fault == Fault::Leak) {
            group.places.retain(|place| !usual_leaks.contains(place));
        }
        groups.sort_by_key(|group| (group.places.len(), group.number));

        let mut distinct: Vec<Group> = Vec::new();
        for group in groups {
            let explains = |known: &&mut Group| {
                known.fault == group.fault && known.places.is_subset(&group.places)
            };
            match distinct.iter_mut().find(explains) {
                Some(known) => known.absorb(group),
                None => distinct.push(group),
            }
        }
        distinct.sort_by_key(|group| group.number);
        (distinct, usual_leaks)
    }
}

impl Group {
    fn is_usual(&self, usual_leaks: &Option<Places>) -> bool {
        let covers = |usual: &Places| !usual.is_empty() && self.places.is_subset(usual);
        self.fault == Fault::Leak && usual_leaks.as_ref().is_some_and(covers)
    }

    fn absorb(&mut self, other: Group) {
        self.number = self.number.min(other.number);
        self.count += other.count;
        if other.places == self.places {
            self.simplest.extend(other.simplest);
            self.simplest.sort_by_key(|trial| trial.record.departures.len());
            self.simplest.truncate(CANDIDATES);
        }
    }
}
