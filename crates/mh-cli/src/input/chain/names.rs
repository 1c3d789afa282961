//! What a chain's states are called.

use std::borrow::Cow;
use std::collections::HashMap;

use markov_exact::MAX_STATES;

use crate::config::Text;
use crate::error::{Error, Result};
use crate::output::digits::count;

/// The names of the states, in order.
#[derive(Clone, Debug)]
pub(crate) enum Names {
    /// This many, counted from 1.
    Numbered(usize),
    Given(Vec<String>),
    /// Every combination, joined by commas; the last part changes fastest.
    Joint(Vec<Names>),
}

impl Names {
    pub(crate) fn len(&self) -> usize {
        match self {
            Names::Numbered(states) => *states,
            Names::Given(names) => names.len(),
            Names::Joint(parts) => parts.iter().map(Names::len).fold(1, usize::saturating_mul),
        }
    }

    pub(crate) fn get(&self, mut state: usize) -> Cow<'_, str> {
        match self {
            Names::Numbered(_) => (state + 1).to_string().into(),
            Names::Given(names) => names[state].as_str().into(),
            Names::Joint(parts) => {
                let mut names = Vec::new();
                for part in parts.iter().rev() {
                    names.insert(0, part.get(state % part.len()));
                    state /= part.len();
                }
                names.join(",").into()
            }
        }
    }

    /// The states that the user means. Letter case and blanks matter only where they tell two
    /// states apart.
    pub(crate) fn find_all<'a>(
        &self,
        wanted: impl Iterator<Item = &'a Text> + Clone,
    ) -> Result<Vec<usize>> {
        let mut found: HashMap<&str, Option<usize>> =
            wanted.clone().map(|name| (name.as_str(), None)).collect();
        for state in (0..self.len()).take_while(|_| wanted.clone().next().is_some()) {
            if let Some(slot) = found.get_mut(&*self.get(state)) {
                slot.get_or_insert(state);
            }
        }
        wanted
            .map(|name| found[name.as_str()].map_or_else(|| self.find_loosely(name), Ok))
            .collect()
    }

    /// Two names that may have been meant as one. Only as many are checked as someone might type.
    pub(super) fn alike(&self) -> Option<[&str; 2]> {
        let Names::Given(names) = self else { return None };
        let mut seen = HashMap::new();
        // Short names, such as the genotypes `Aa` and `AA`, differ on purpose.
        let mut words = names.iter().take(1000).filter(|name| name.len() > 2);
        words.find_map(|name| {
            Some([seen.insert(name.to_lowercase(), name.as_str())?, name.as_str()])
        })
    }

    fn find_loosely(&self, wanted: &Text) -> Result<usize> {
        const MOST_SUGGESTED: usize = 1000;
        let key = |name: &str| name.to_lowercase().replace(' ', "");
        let wanted_key = key(wanted.as_str());
        let mut alike = (0..self.len()).filter(|&state| key(&self.get(state)) == wanted_key);
        if let (Some(only), None) = (alike.next(), alike.next()) {
            return Ok(only);
        }
        let known: Vec<_> =
            (0..self.len().min(MOST_SUGGESTED)).map(|state| self.get(state)).collect();
        let error = wanted.error(format!("there is no state `{wanted}`"));
        Err(match self {
            Names::Numbered(states) => {
                error.remedy(format!("the states are numbered from 1 to {states}"))
            }
            _ => error.suggest(wanted.as_str(), known.iter().map(|name| &**name)),
        })
    }
}

/// Numbers the states of a file as they are met.
#[derive(Default)]
pub(crate) struct Register {
    names: Vec<String>,
    by_name: HashMap<String, u32>,
    /// One more than the number of each state whose name is a small whole number. It spares hashing
    /// those.
    by_value: Vec<u32>,
}

impl Register {
    pub(crate) fn len(&self) -> usize {
        self.names.len()
    }

    pub(crate) fn number(&mut self, name: &str) -> Result<u32> {
        let next = self.names.len() as u32;
        let is_plain = name.len() <= 7 && (name == "0" || !name.starts_with(['0', '+']));
        let number = if let Some(value) = name.parse::<usize>().ok().filter(|_| is_plain) {
            if value >= self.by_value.len() {
                self.by_value.resize(value + 1, 0);
            }
            if self.by_value[value] == 0 {
                self.by_value[value] = next + 1;
            }
            self.by_value[value] - 1
        } else if let Some(&known) = self.by_name.get(name) {
            known
        } else {
            *self.by_name.entry(name.to_owned()).or_insert(next)
        };
        if number == next {
            if self.names.len() == MAX_STATES {
                return Err(Error::input(format!(
                    "this chain is past the limit of {} states",
                    count(MAX_STATES)
                )));
            }
            self.names.push(name.to_owned());
        }
        Ok(number)
    }

    /// The names, sorted if they are all whole numbers, and the new place of each.
    pub(crate) fn finish(mut self) -> (Names, Vec<u32>) {
        let values: Option<Vec<i64>> = self.names.iter().map(|name| name.parse().ok()).collect();
        let mut order: Vec<usize> = (0..self.len()).collect();
        if let Some(values) = values {
            order.sort_by_key(|&state| values[state]);
        }
        let mut places = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&state, place)| places[state] = place);
        let names = order.into_iter().map(|state| std::mem::take(&mut self.names[state]));
        (Names::Given(names.collect()), places)
    }
}
