use super::support::{Home, extension, parse, refused};

fn needs(list: &[(&str, &str)]) -> String {
    list.iter().map(|(name, range)| format!("dependencies.{name} = '{range}'\n")).collect()
}

#[test]
fn enabling_brings_in_dependencies_and_backtracks_to_versions_that_agree() {
    let home = Home::new();
    home.publish("base@1.0.0", "");
    home.publish("base@2.0.0", "");
    home.publish("left@1.0.0", &needs(&[("base", "^1")]));
    home.publish("left@1.1.0", &needs(&[("base", "^2")]));
    home.publish("right@1.0.0", &needs(&[("base", "^1")]));
    home.publish("app@1.0.0", &needs(&[("left", "^1"), ("right", "^1")]));

    let report = home.enable("app").unwrap();

    assert_eq!(home.enabled(), "app@1.0.0 base@1.0.0 left@1.0.0 right@1.0.0");
    assert_eq!(report.generation, report.previous + 1);
}

#[test]
fn a_conflict_names_both_sides_and_changes_nothing() {
    let home = Home::new();
    home.publish("base@1.0.0", "");
    home.publish("base@2.0.0", "");
    home.release("old@1.0.0", &needs(&[("base", "^1")]));
    home.publish("new@1.0.0", &needs(&[("base", "^2")]));

    let message = refused(home.enable("new"), "dependency_conflict");

    assert!(
        message.contains("local/new@1.0.0 needs local/base ^2, but 1.0.0 is enabled"),
        "{message}"
    );
    assert!(
        message.contains("local/old@1.0.0 needs local/base ^1, but local/base would be at 2.0.0"),
        "{message}"
    );
    assert_eq!(home.enabled(), "base@1.0.0 old@1.0.0");
}

#[test]
fn a_missing_dependency_and_a_cycle_are_explained() {
    let home = Home::new();
    home.publish("a@1.0.0", &needs(&[("b", "^1")]));
    assert!(
        refused(home.enable("a"), "dependency_conflict")
            .contains("no version of local/b is stored")
    );

    home.publish("b@1.0.0", &needs(&[("c", "*")]));
    home.publish("c@1.0.0", &needs(&[("a", "*")]));

    assert!(
        refused(home.enable("a"), "dependency_cycle")
            .contains("local/a needs local/b needs local/c needs local/a")
    );
}

#[test]
fn an_untrusted_dependency_is_enabled_only_by_name() {
    let home = Home::new();
    home.submit(extension("stranger@1.0.0", "", "code"), None).unwrap();
    home.publish("app@1.0.0", &needs(&[("stranger", "^1")]));

    assert!(refused(home.enable("app"), "dependency_conflict").contains("1.0.0 (untrusted)"));

    home.change(|batch| batch.enable(&[parse("app"), parse("stranger")], false)).unwrap();
}

#[test]
fn a_rollback_moves_dependents_with_it_or_refuses_naming_them() {
    let home = Home::new();
    home.release("base@1.0.0", "");
    home.release("app@1.0.0", &needs(&[("base", "^1")]));
    home.publish("base@2.0.0", "");
    home.publish("app@2.0.0", &needs(&[("base", "^2")]));
    home.update("base").unwrap();
    home.release("late@1.0.0", &needs(&[("base", "^2")]));
    assert_eq!(home.enabled(), "app@2.0.0 base@2.0.0 late@1.0.0");

    assert!(
        refused(home.rollback("base"), "dependency_conflict").contains("local/late@1.0.0 needs")
    );
    home.change(|batch| batch.disable(&[parse("late")])).unwrap();
    home.rollback("base").unwrap();

    assert_eq!(home.enabled(), "app@1.0.0 base@1.0.0");
}

#[test]
fn a_package_that_others_need_is_disabled_only_with_them() {
    let home = Home::new();
    home.publish("base@1.0.0", "");
    home.release("app@1.0.0", &needs(&[("base", "^1")]));

    assert!(
        refused(home.change(|it| it.disable(&[parse("base")])), "dependency_conflict")
            .contains("local/app@1.0.0")
    );

    home.change(|batch| batch.disable(&[parse("base"), parse("app")])).unwrap();
    assert_eq!(home.enabled(), "");
}

#[test]
fn update_takes_the_highest_version_that_dependents_allow() {
    let home = Home::new();
    home.publish("base@1.0.0", "");
    home.release("app@1.0.0", &needs(&[("base", "^1")]));
    home.publish("base@1.5.0", "");
    home.publish("base@2.0.0", "");

    let report = home.update("base").unwrap();

    assert_eq!(home.enabled(), "app@1.0.0 base@1.5.0");
    assert!(report.warnings[0].contains("local/base@2.0.0 cannot be enabled"));
}

#[test]
fn a_search_that_would_explode_stops_at_its_limit() {
    let home = Home::new();
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    home.change(|batch| {
        let key = home.key();
        for id in
            names.iter().flat_map(|name| (0..6).map(move |minor| format!("{name}@1.{minor}.0")))
        {
            batch.publish(extension(&id, "", "code"), Some(&key))?;
        }
        let wanted: Vec<_> = names.iter().chain(&["z"]).map(|name| (*name, "^1")).collect();
        batch.publish(extension("app@1.0.0", &needs(&wanted), "code"), Some(&key))
    })
    .unwrap();

    let message = refused(home.enable("app"), "dependency_conflict");

    assert!(
        message.contains("no version of local/z is stored") && message.contains("1000 tries"),
        "{message}"
    );
}
