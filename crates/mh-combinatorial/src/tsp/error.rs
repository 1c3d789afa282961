//! Why a problem can't be posed.

/// A fault in the costs, the rules or the settings. Messages count cities from 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to visit.
    #[error("there are no cities")]
    NoCities,
    /// The problem is past [`MAX_POINTS`](super::MAX_POINTS) or [`MAX_TABLE`](super::MAX_TABLE).
    #[error("{cities} cities are more than the limit of {limit}")]
    TooManyCities {
        /// How many were given.
        cities: usize,
        /// How many are allowed in that form.
        limit: usize,
    },
    /// A coordinate is infinite, NaN or too large to square.
    #[error("city {} has the coordinate {value:e}, which is not between -1e150 and 1e150", city + 1)]
    Coordinate {
        /// The city.
        city: usize,
        /// The coordinate.
        value: f64,
    },
    /// A latitude is beyond a pole.
    #[error("the latitude {value} is not between -90 and 90")]
    Latitude {
        /// The city.
        city: usize,
        /// Its latitude.
        value: f64,
    },
    /// The number of entries in a table is not a square.
    #[error("{entries} costs do not make a square table")]
    NotSquare {
        /// How many were given.
        entries: usize,
    },
    /// An entry of a table is NaN, minus infinity or too large to add up.
    #[error("the cost from city {} to city {} is {value:e}, which is not between -1e150 and 1e150", from + 1, to + 1)]
    Cost {
        /// The row.
        from: usize,
        /// The column.
        to: usize,
        /// The entry.
        value: f64,
    },
    /// A rule names a city that isn't there.
    #[error("there is no city {}, only {size}", city + 1)]
    NoSuchCity {
        /// The city named.
        city: usize,
        /// The number of cities.
        size: usize,
    },
    /// A last city was given for a closed tour.
    #[error("a closed tour ends where it starts, so it can't be given an end")]
    EndOfClosedTour,
    /// An open path was asked to end at its start.
    #[error("an open path can't end where it starts")]
    SameEnds,
    /// The fixed legs branch, close a loop too soon, or don't suit the path's ends.
    #[error("no tour can use all the fixed legs at city {}", city + 1)]
    FixedLegs {
        /// A city at which they clash.
        city: usize,
    },
    /// The large-step chain was to be audited.
    #[error("the large-step chain optimises, and has no target distribution to check")]
    NotASampler,
    /// A temperature or a cooling factor is out of range, or there are too many tours to audit.
    #[error(transparent)]
    Setting(#[from] mh_core::Error),
}
