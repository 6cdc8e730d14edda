//! Turns the scene's JSON Schema into Kubernetes' dialect, and adds in CEL the rules that span fields.
//!
//! `Render::from_spec` has the last word: what passes here and fails there gets a `Failed` status.

use schemars::{Schema, transform::transform_subschemas};
use serde_json::{Value, json};

/// Where each rule stands in the spec, the rule, and what the API server says when it fails.
const RULES: [(&str, &str, &str); 4] = [
    (
        "/properties/fractal/properties/c",
        "size(self) != 4 || self.map(part, part * part).sum() <= 4.0",
        "its length must be at most 2",
    ),
    (
        "/properties/camera",
        "has(self.orbit) || size(self.position) != 3 || size(self.lookAt) != 3 || [0, 1, 2].exists(i, self.position[i] != self.lookAt[i])",
        "lookAt must differ from position: the camera stands on its target",
    ),
    (
        "/properties/camera",
        "has(self.orbit) || [self.position, self.lookAt, self.up].exists(v, size(v) != 3) \
         || [0, 1, 2].all(i, self.position[i] == self.lookAt[i]) \
         || [0, 1, 2].exists(i, (self.lookAt[i] - self.position[i]) * self.up[(i + 1) % 3] \
         != (self.lookAt[(i + 1) % 3] - self.position[(i + 1) % 3]) * self.up[i])",
        "up must not be zero or run along the view from position to lookAt",
    ),
    (
        "/properties/scheduling/properties/backend",
        "self.lowerAscii() in ['any', 'gpu', 'cpu']",
        "must be Any, GPU or CPU",
    ),
];

pub fn for_kubernetes(spec: &mut Schema) {
    translate(spec);
    for (pointer, rule, message) in RULES {
        let field = spec
            .pointer_mut(pointer)
            .expect("each rule names a field of the spec");
        add_rule(field, rule, message);
    }
}

fn translate(schema: &mut Schema) {
    transform_subschemas(&mut translate, schema);
    let mut value = std::mem::take(schema).to_value();
    for (exclusive, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if value[exclusive].is_number() {
            value[bound] = std::mem::replace(&mut value[exclusive], true.into());
        }
    }
    if value["format"] == "uint32" {
        value["format"] = "int32".into();
    }
    // A list past `maxItems` is refused before any rule runs, and so without the hint.
    if let Some(count) = value["minItems"]
        .as_u64()
        .filter(|count| value["maxItems"] == *count)
    {
        value["maxItems"] = (2 * count).into();
        let message = format!(
            "needs {count} numbers: decimal commas split a number in two, so write 0.5, not 0,5"
        );
        add_rule(&mut value, &format!("size(self) <= {count}"), &message);
    }
    *schema = value.try_into().expect("a schema stays an object");
}

fn add_rule(field: &mut Value, rule: &str, message: &str) {
    let rule = json!({"rule": rule, "message": message});
    match &mut field["x-kubernetes-validations"] {
        Value::Array(rules) => rules.push(rule),
        none => *none = json!([rule]),
    }
}
