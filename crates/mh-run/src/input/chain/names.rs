//! What a chain's states are called.

use std::borrow::Cow;
use std::collections::HashMap;

use foldhash::fast::RandomState;
use mh_io::{Labels, look_alikes};

use crate::config::Text;
use crate::error::Result;
use crate::text::some_of;

/// The names of the states, in order.
#[derive(Clone, Debug)]
pub(crate) enum Names {
    /// This many, counted from 1.
    Numbered(usize),
    Given(Labels),
    /// Every combination, joined by commas; the last part changes fastest.
    Joint(Vec<Names>),
}

impl Names {
    pub(crate) fn len(&self) -> usize {
        match self {
            Names::Numbered(states) => *states,
            Names::Given(labels) => labels.len(),
            Names::Joint(parts) => parts.iter().map(Names::len).fold(1, usize::saturating_mul),
        }
    }

    pub(crate) fn get(&self, mut state: usize) -> Cow<'_, str> {
        match self {
            Names::Numbered(_) => (state + 1).to_string().into(),
            Names::Given(labels) => labels.get(state).into(),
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

    /// The first few of some states, and how many more there are.
    pub(crate) fn listed(&self, states: &[usize]) -> String {
        some_of(states.iter().map(|&state| self.get(state).into_owned()), states.len())
    }

    /// The states that the user means. Letter case and blanks matter only where they tell two
    /// states apart.
    pub(crate) fn find_all<'a>(
        &self,
        wanted: impl Iterator<Item = &'a Text> + Clone,
    ) -> Result<Vec<usize>> {
        let mut found: HashMap<_, _, RandomState> =
            wanted.clone().map(|name| (name.as_str(), None)).collect();
        let mut missing = found.len();
        for state in 0..self.len() {
            if missing == 0 {
                break;
            }
            if let Some(slot @ None) = found.get_mut(&*self.get(state)) {
                (*slot, missing) = (Some(state), missing - 1);
            }
        }
        wanted
            .map(|name| found[name.as_str()].map_or_else(|| self.find_loosely(name), Ok))
            .collect()
    }

    /// Two names that may have been meant as one.
    pub(super) fn alike(&self) -> Option<[&str; 2]> {
        let Names::Given(labels) = self else { return None };
        // Short names, such as the genotypes `Aa` and `AA`, differ on purpose.
        look_alikes(labels.iter().filter(|name| name.len() > 2))
    }

    fn find_loosely(&self, wanted: &Text) -> Result<usize> {
        const MOST_SUGGESTED: usize = 1000;
        let key = |name: &str| name.to_lowercase().replace(' ', "");
        let wanted_key = key(wanted.as_str());
        let mut alike = (0..self.len()).filter(|&state| key(&self.get(state)) == wanted_key);
        if let (Some(only), None) = (alike.next(), alike.next()) {
            return Ok(only);
        }
        let error = wanted.error(format!("there is no state `{wanted}`"));
        if let Names::Numbered(states) = self {
            return Err(error.remedy(format!("the states are numbered from 1 to {states}")));
        }
        let known: Vec<_> =
            (0..self.len().min(MOST_SUGGESTED)).map(|state| self.get(state)).collect();
        Err(error.suggest(wanted.as_str(), known.iter().map(|name| &**name)))
    }
}
