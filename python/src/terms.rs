//! Reads the terms of a payoff from dictionaries with the keys of a piecewise stream's file.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use shiftbench::HalfSpace;
use shiftbench::learn::payoff::Term;

pub fn terms_from(terms: &Bound<'_, PyAny>) -> PyResult<Vec<Term>> {
    let numbered = (1..).zip(terms.try_iter()?);
    numbered.map(|(number, fields)| term_from(number, fields?.cast::<PyDict>()?)).collect()
}

fn term_from(number: usize, fields: &Bound<'_, PyDict>) -> PyResult<Term> {
    let refusal = |why: String| PyValueError::new_err(format!("term {number}: {why}"));
    let mut term = Term::default();
    for (key, value) in fields {
        match key.extract()? {
            "region" => term.region = region_from(value.cast()?, refusal)?,
            "constant" => term.constant = value.extract()?,
            "linear" => term.linear = value.extract()?,
            "quadratic" => term.quadratic = value.extract()?,
            other => {
                let known = "region, constant, linear or quadratic";
                return Err(refusal(format!("no key `{other}`: try {known}")));
            }
        }
    }
    Ok(term)
}

fn region_from(
    fields: &Bound<'_, PyDict>,
    refusal: impl Fn(String) -> PyErr,
) -> PyResult<Vec<HalfSpace>> {
    let (Some(a), Some(b), 2) = (fields.get_item("a")?, fields.get_item("b")?, fields.len()) else {
        return Err(refusal("`region` must have just the keys `a` and `b`".into()));
    };
    let normals: Vec<Vec<f64>> = a.extract()?;
    let offsets: Vec<f64> = b.extract()?;
    if normals.len() != offsets.len() {
        let (rows, entries) = (normals.len(), offsets.len());
        return Err(refusal(format!("`a` has {rows} rows, but `b` has {entries} entries")));
    }
    Ok(normals.into_iter().zip(offsets).map(|(row, offset)| HalfSpace::new(row, offset)).collect())
}
