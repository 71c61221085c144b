use crate::run;

#[track_caller]
fn assert_refused(source: &str, limit: &str) {
    let error = run(source).unwrap_err();
    assert!(error.is_limit() && error.message().contains(limit), "{}", error.message());
}

#[test]
fn endless_recursion_is_refused() {
    assert_refused(r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#, "include depth");
    assert_refused(r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#, "call depth");
    assert_refused(r#"{{ tpl "{{ tpl . . }}" "{{ tpl . . }}" }}"#, "call depth");
    let (open, close) = ("(print ".repeat(900), ")".repeat(900));
    assert_refused(&format!("{{{{ $t := `{{{{ {open}(tpl . .){close} }}}}` }}}}{{{{ tpl $t $t }}}}"), "call depth");
}

#[test]
fn deep_syntax_is_refused() {
    assert_refused(&format!("{{{{ {} }}}}", "(".repeat(100_000)), "template nesting");
    assert_refused(&"{{ if 1 }}".repeat(100_000), "template nesting");
    assert_refused(&format!("{{{{ 1 {}}}}}", "| print ".repeat(100_000)), "template nesting");
}

#[test]
fn a_long_chain_of_else_is_not_nesting() {
    assert_eq!(
        run(format!("{{{{ if 0 }}}}{}{{{{ else }}}}last{{{{ end }}}}", "{{ else if 0 }}".repeat(5000))).unwrap(),
        "last"
    );
}

#[test]
fn large_results_are_refused_before_they_are_made() {
    assert_refused(r#"{{ repeat 9000000000000000000 "ab" }}"#, "output size");
    assert_refused(r#"{{ indent 1000000000 "a" }}"#, "output size");
    assert_refused(r#"{{ $a := repeat 100000 "a" }}{{ replace "a" $a $a }}"#, "output size");
    assert_refused(r#"{{ $a := repeat 1000000 "a" }}{{ range 100 }}{{ $a }}{{ end }}"#, "output size");
    assert_refused("{{ until 1000000000 }}", "value size");
}

#[test]
fn endless_work_is_refused() {
    assert_refused(
        r#"{{ $a := repeat 10000000 "a" }}{{ range 1000000 }}{{ $_ := hasPrefix $a "" }}{{ end }}"#,
        "template work",
    );
}

#[test]
fn memory_counts_only_while_it_is_held() {
    let make = r#"{{ $all := list }}{{ range 50 }}{{ $one := repeat 10000000 "a" }}"#;
    assert_eq!(run(format!("{make}{{{{ end }}}}done")).unwrap(), "done");
    assert_refused(&format!("{make}{{{{ $all = append $all $one }}}}{{{{ end }}}}"), "template memory");
}

#[test]
fn a_map_that_was_merged_into_is_let_go_too() {
    let turn = r#"{{ $_ := merge (dict) (dict "a" (repeat 10000000 "a")) (dict "b" 1) }}"#;
    assert_eq!(run(format!("{{{{ range 50 }}}}{turn}{{{{ end }}}}done")).unwrap(), "done");
}

#[test]
fn long_lists_are_built_within_the_limit_on_work() {
    let source = "{{ $all := list }}{{ range 50000 }}{{ $all = append $all . }}{{ end }}{{ len (uniq $all) }}";
    assert_eq!(run(source).unwrap(), "50000");
}

#[test]
fn a_map_that_holds_itself_is_refused_wherever_it_is_walked() {
    let rings = r#"{{ $a := dict }}{{ $_ := set $a "k" $a }}{{ $b := dict }}{{ $_ := set $b "k" $b }}"#;
    for walk in ["$a", "toJson $a", "deepCopy $a", "deepEqual $a $b", "merge $a $b"] {
        assert_refused(&format!("{rings}{{{{ {walk} }}}}"), "value nesting");
    }
}

#[test]
fn very_deep_values_are_freed() {
    let source = r#"{{ $v := 0 }}{{ range 200000 }}{{ $v = list (dict "k" $v) }}{{ end }}done"#;
    assert_eq!(run(source).unwrap(), "done");
}
