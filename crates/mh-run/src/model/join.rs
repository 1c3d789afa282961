//! Matching a table of groups to the rows that belong to them.

use std::collections::HashMap;
use std::iter::zip;

use mh_io::Column;

use super::sheet::Read;
use crate::config::Text;
use crate::error::Result;

/// Joins a `file` to an earlier one by the used column that both have, if there is one. That column
/// then counts the rows of whichever lists each group once, so that it indexes that one's columns.
pub(super) fn join(earlier: &mut Read, later: &mut Read, file: &Text) -> Result<()> {
    let place_in = |(sheet, _): &Read, name: &str| {
        sheet.used.iter().position(|&(column, _)| sheet.names[column] == name)
    };
    let used =
        |(sheet, _): &Read| Vec::from_iter(sheet.used.iter().map(|it| sheet.names[it.0].clone()));
    let mut is_joined = false;
    for name in used(later) {
        let Some((first, second)) = place_in(earlier, &name).zip(place_in(later, &name)) else {
            continue;
        };
        let (rows, (groups, at)) = match [&later.1[second], &earlier.1[first]].map(keys) {
            [Some(_), _] => (&mut earlier.1[first], (&mut *later, second)),
            [_, Some(_)] => (&mut later.1[second], (&mut *earlier, first)),
            _ => {
                let error =
                    file.error(format!("`{name}` is both in this file and in an earlier one"));
                return Err(error.remedy(
                    "rename it in one of them; or, to join them by it, list each group once in one, \
                     and in order if they are numbered",
                ));
            }
        };
        let keys = keys(&groups.1.remove(at)).unwrap_or_default();
        let (column, _) = groups.0.used.remove(at);
        groups.0.names[column].push_str(" of each group");
        recode(rows, keys).map_err(|group| {
            let error =
                file.error(format!("the table of groups has no row whose `{name}` is {group}"));
            error.remedy("add one, or spell it alike in both files")
        })?;
        is_joined = true;
    }
    let unmatched = unmatched(earlier, later).or_else(|| unmatched(later, earlier));
    let Some(name) = unmatched.filter(|_| !is_joined) else { return Ok(()) };
    let cause =
        format!("one file has a row for each level of `{name}`, but doesn't say which is which");
    Err(file.error(cause).remedy(format!("give both files a column headed `{name}`")))
}

/// Each row's label, if they all differ. Plain numbers are used as they are, so they must count up.
fn keys(column: &Column) -> Option<Vec<String>> {
    match column {
        Column::Labels { levels, codes } if levels.len() == codes.len() => {
            Some(codes.iter().map(|&code| levels[code as usize].clone()).collect())
        }
        Column::Numbers(all) if zip(all, 1_u32..).all(|(&it, place)| it == f64::from(place)) => {
            Some(all.iter().map(f64::to_string).collect())
        }
        _ => None,
    }
}

/// Makes `keys` the levels of a column, or gives a cell that isn't among them.
fn recode(column: &mut Column, keys: Vec<String>) -> Result<(), String> {
    let places: HashMap<&str, u32> = zip(keys.iter().map(String::as_str), 0..).collect();
    let place = |label: &str| places.get(label).copied().ok_or_else(|| label.to_owned());
    match column {
        Column::Labels { levels, codes } => {
            let new: Vec<u32> = levels.iter().map(|it| place(it)).collect::<Result<_, _>>()?;
            codes.iter_mut().for_each(|code| *code = new[*code as usize]);
            *levels = keys;
        }
        Column::Numbers(all) => all.iter().try_for_each(|it| place(&it.to_string()).map(drop))?,
    }
    Ok(())
}

/// A column of labels with as many levels as `groups` has rows. Those would be matched by place.
fn unmatched<'a>((sheet, columns): &'a Read, groups: &Read) -> Option<&'a str> {
    let is_unmatched = |cells: &Column| {
        let Column::Labels { levels, .. } = cells else { return false };
        let fits = |it: &Column| matches!(it, Column::Numbers(all) if all.len() == levels.len());
        let count_up = zip(levels, 1_usize..).all(|(level, place)| level.parse() == Ok(place));
        !count_up && groups.1.iter().any(fits)
    };
    let (&(column, _), _) = zip(&sheet.used, columns).find(|(_, cells)| is_unmatched(cells))?;
    Some(&sheet.names[column])
}
