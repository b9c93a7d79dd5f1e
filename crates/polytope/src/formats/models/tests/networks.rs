//! SBML and COBRA JSON.

use super::*;

const FERMENTER: &str = include_str!("../../../../../../examples/data/fermenter.xml");

const FBC_1: &str = r#"<sbml level="3" version="1" xmlns:f="http://www.sbml.org/sbml/level3/version1/fbc/version1">
<model>
<f:listOfFluxBounds>
<f:fluxBound f:reaction="R_in" f:operation="greaterEqual" f:value="-1"/>
<f:fluxBound f:reaction="R_in" f:operation="lessEqual" f:value="5"/>
<f:fluxBound f:reaction="R_in" f:operation="less" f:value="7"/>
<f:fluxBound f:reaction="R_held" f:operation="equal" f:value="2"/>
</f:listOfFluxBounds>
<listOfSpecies><species id="M_a" boundaryCondition="false"/></listOfSpecies>
<listOfReactions>
<reaction id="R_in" reversible="true">
<listOfProducts><speciesReference species="M_a" stoichiometry="1"/></listOfProducts></reaction>
<reaction id="R_out" reversible="false">
<listOfReactants><speciesReference species="M_a" stoichiometry="1"/></listOfReactants></reaction>
<reaction id="R_held" reversible="true"/>
</listOfReactions></model></sbml>"#;

const LEVEL_2: &str = r#"<sbml xmlns="http://www.sbml.org/sbml/level2" level="2" version="1">
<model><annotation><listOfReactions><reaction id="R_decoy"/></listOfReactions></annotation>
<listOfSpecies><species id="M_a"/><species id="M_a_b" boundaryCondition="1"/></listOfSpecies>
<listOfReactions>
<reaction id="R_EX_a__40__e__41__"><notes><p>a &lt; b</p></notes>
<listOfReactants><speciesReference species="M_a"/></listOfReactants>
<listOfProducts><speciesReference species="M_a_b"/></listOfProducts>
<kineticLaw><listOfParameters>
<parameter id="LOWER_BOUND" value="-9.6e-005"/><parameter id="UPPER_BOUND" value="INF"/>
<parameter id="FLUX_VALUE" value="NaN"/>
</listOfParameters></kineticLaw></reaction>
<reaction id="R_glc__D" reversible="false">
<listOfReactants><speciesReference species="M_a" stoichiometry="3"/></listOfReactants>
<listOfProducts><speciesReference species="M_a" stoichiometry="0.5"/></listOfProducts>
<listOfModifiers><modifierSpeciesReference species="M_a"/></listOfModifiers>
</reaction>
</listOfReactions></model></sbml>"#;

const JSON: &str = r#"{"id": "says \"NaN\" \\", "genes": [],
"reactions": [
{"id": "R_in", "metabolites": {"a": 1}, "lower_bound": "-inf", "upper_bound": 6, "notes": {"n": NaN}},
{"id": "Infinity", "metabolites": {"a": -2.5}, "lower_bound": 0.0, "upper_bound": Infinity}],
"metabolites": [{"id": "unused"}, {"id": "a", "charge": 0}]}"#;

#[test]
fn fbc_2_names_parameters_for_bounds() {
    let model = model(FERMENTER);
    let expected = [
        ("EX_glucose", -10.0, 0.0),
        ("respiration", 0.0, 2.0),
        ("fermentation", 0.0, INF),
        ("storage", 0.0, INF),
        ("growth", 0.0, INF),
    ];
    assert_eq!(columns(&model), expected);
    let balances = [
        ("glucose", 0.0, 0.0, vec![-1.0, -1.0, -1.0, -1.0, 0.0]),
        ("atp", 0.0, 0.0, vec![0.0, 30.0, 2.0, 0.0, -40.0]),
        ("starch", 0.0, 0.0, vec![0.0, 0.0, 0.0, 1.0, 0.0]),
    ];
    assert_eq!(rows(&model), balances);
}

#[test]
fn fbc_1_lists_bounds_that_all_hold() {
    assert_eq!(columns(&model(FBC_1)), [("in", -1.0, 5.0), ("out", 0.0, INF), ("held", 2.0, 2.0)]);
}

#[test]
fn level_2_has_defaults_and_bounds_in_the_kinetic_law() {
    let model = model_with_warning(LEVEL_2, "a bound is missing for `glc__D`");
    assert_eq!(columns(&model), [("EX_a(e)", -9.6e-5, INF), ("glc__D", 0.0, 1000.0)]);
    assert_eq!(rows(&model), [("a", 0.0, 0.0, vec![-1.0, -2.5])]);
}

#[test]
fn a_boundary_species_with_an_exchange_reaction_keeps_its_balance() {
    let marked = FBC_1.replace(r#"Condition="false""#, r#"Condition="true""#);
    assert_eq!(model_with_warning(&marked, "exchange reactions hold: `a`"), model(FBC_1));

    // The exchange may also come from a second boundary species, which stays one.
    let outside = marked
        .replace(
            "</listOfSpecies>",
            r#"<species id="M_b" boundaryCondition="true"/></listOfSpecies>"#,
        )
        .replacen(
            "<listOfProducts>",
            r#"<listOfReactants><speciesReference species="M_b" stoichiometry="1"/>
               </listOfReactants><listOfProducts>"#,
            1,
        );
    assert_eq!(model_with_warning(&outside, "hold: `a`"), model(FBC_1));
}

#[test]
fn a_kinetic_law_gives_bounds_only_where_fbc_gives_none() {
    let law = r#"<kineticLaw><listOfLocalParameters><localParameter id="UPPER_BOUND" value="1"/>
                 </listOfLocalParameters></kineticLaw></reaction>"#;
    assert_eq!(model(&FERMENTER.replace("</reaction>", law)), model(FERMENTER));
    let unbounded = format!(r#"<reaction id="R_idle" reversible="false">{law}</listOfReactions>"#);
    let (model, warnings) = read(&FERMENTER.replace("</listOfReactions>", &unbounded)).unwrap();
    assert_eq!(columns(&model)[5], ("idle", 0.0, 1000.0));
    assert!(warnings[0].contains("kinetic laws of `idle`"), "{warnings:?}");
}

#[test]
fn bad_sbml_is_refused_with_its_place() {
    let assignment = r#"<listOfInitialAssignments><initialAssignment symbol="feed"/>
                        </listOfInitialAssignments></model>"#;
    let constraint = "<listOfUserDefinedConstraints><c/></listOfUserDefinedConstraints></model>";
    let nested = "<a>".repeat(1000);
    let edits = [
        ("</sbml>", "", "<sbml> is never closed"),
        ("</listOfSpecies>", "</list>", "line 13: the XML is malformed"),
        ("</model>", &nested, "limit of 1000 levels"),
        ("<sbml", "<html/><sbml", "its root element is <html>"),
        (r#"level="3""#, r#"level="1""#, "level 1 is not read"),
        (r#"id="M_atp""#, r#"id="M_glucose""#, "line 10: `glucose` is defined twice"),
        (r#"id="M_atp""#, r#"id="M_adp""#, "reaction `R_respiration`: there is no species `M_atp`"),
        (r#"id="R_storage""#, r#"id="growth""#, "two columns are named `growth`"),
        (r#"id="feed""#, r#"id="food""#, "line 21, reaction `R_EX_glucose`: parameter `feed`"),
        (r#"value="-10""#, r#"value="NaN""#, "`NaN` is NaN"),
        (r#"value="-10""#, r#"value="INF""#, "has the lower bound inf"),
        (r#"value="-10""#, "", "it has no `value`"),
        (r#"stoichiometry="30""#, "", "`M_atp` has no `stoichiometry`"),
        (r#"Condition="true""#, r#"Condition="yes""#, "must be true or false"),
        ("</model>", assignment, "a formula sets it"),
        ("</model>", constraint, "user-defined constraints"),
    ];
    assert_edits_refused(Format::Sbml, FERMENTER, &edits);
    let edits = [
        ("R_in", "R_on", "line 4: there is no reaction `R_on`"),
        ("lessEqual", "atMost", "line 5: `atMost` is no operation"),
    ];
    assert_edits_refused(Format::Sbml, FBC_1, &edits);
    let formula = r#""M_a"><stoichiometryMath/></speciesReference></listOfR"#;
    assert_edits_refused(Format::Sbml, LEVEL_2, &[(r#""M_a"/></listOfR"#, formula, "a formula")]);
}

#[test]
fn json_keeps_its_names_and_spells_infinity_in_two_ways() {
    let model = model(JSON);
    assert_eq!(columns(&model), [("R_in", -INF, 6.0), ("Infinity", 0.0, INF)]);
    assert_eq!(rows(&model)[1], ("a", 0.0, 0.0, vec![1.0, -2.5]));
    let model = model_with_warning(&JSON.replace(r#", "upper_bound": 6"#, ""), "`R_in`");
    assert_eq!(columns(&model)[0], ("R_in", -INF, 1000.0));
}

#[test]
fn bad_json_is_refused_with_its_place() {
    let edits = [
        (r#"0}]}"#, "0", "line 5: the JSON stops early"),
        ("reactions", "results", "missing field `reactions`"),
        (r#"{"a": 1}"#, r#"{"b": 1}"#, "reaction `R_in`: there is no metabolite `b`"),
        (r#"{"a": 1}"#, r#"{"a": NaN}"#, "reaction `R_in`: `a`: `NaN` is NaN"),
        (": 6", ": null", "`upper_bound`: `null` is not a number"),
        ("R_in", r"R\nin", "control character"),
        ("unused", "a", "`a` is defined twice"),
    ];
    assert_edits_refused(Format::CobraJson, JSON, &edits);
}

#[test]
fn fuzzed_networks_are_refused_or_prepared() {
    fuzz_format(Format::Sbml, &[FERMENTER, FBC_1, LEVEL_2]);
    fuzz_format(Format::CobraJson, &[JSON]);
}
