use forelook_helm::values::{SetAs, set};
use forelook_yaml::{Map, Value, json};

fn applied(assignments: &[&str], mode: SetAs) -> Result<String, String> {
    let mut values = Map::new();
    assignments.iter().try_for_each(|text| set(&mut values, text, mode)).map_err(|error| error.message)?;
    Ok(json::to_string(&Value::Map(values), json::Format::COMPACT))
}

#[test]
fn only_plain_integers_booleans_and_null_are_typed() {
    let expected = r#"{"a":1,"b":"01","c":"1.5","d":true,"e":null,"f":"","g":[-2,"x"]}"#;
    assert_eq!(applied(&["a=1,b=01,c=1.5,d=TRUE,e=null,f=,g={-2,x}"], SetAs::Typed).unwrap(), expected);
    assert_eq!(applied(&["a=1,b={true}"], SetAs::String).unwrap(), r#"{"a":"1","b":["true"]}"#);
}

#[test]
fn paths_have_indexes_and_escapes() {
    let assignments = [r"a\.b.c[1].d=x\,y", r"a\.b.c[1].e=", "m[0][1]=z"];
    assert_eq!(
        applied(&assignments, SetAs::Typed).unwrap(),
        r#"{"a.b":{"c":[null,{"d":"x,y","e":""}]},"m":[[null,"z"]]}"#
    );
}

#[test]
fn json_is_read_value_by_value_or_merged_whole() {
    let assignments = [r#"a={"x":[1,2]} ,b="c,d",e="#, r#"{"a":{"y":true}}"#];
    assert_eq!(applied(&assignments, SetAs::Json).unwrap(), r#"{"a":{"x":[1,2],"y":true},"b":"c,d","e":null}"#);
}

#[test]
fn a_literal_runs_to_the_end() {
    assert_eq!(applied(&[r"a.b={1,\2}=3"], SetAs::Literal).unwrap(), r#"{"a":{"b":"{1,\\2}=3"}}"#);
}

#[test]
fn mistakes_are_refused() {
    for text in ["a", "a,b=1", "a={1", "a[x]=1", "a[-1]=1", "a[70000]=1", "a[0]b=1", "a=1,a.b=2", "a=1,a[0]=2"] {
        assert!(applied(&[text], SetAs::Typed).is_err(), "{text}");
    }
    assert!(applied(&[&format!("a{}=1", ".a".repeat(31))], SetAs::Typed).unwrap_err().contains("deeper"));
}
