//! What a surface is made of, in the physical model. Doc comments on fields are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Material;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    Gold,
    Copper,
    Silver,
    Chrome,
    Porcelain,
    Clay,
    Obsidian,
}

/// A surface with nothing left unset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finish {
    pub color: [f64; 3],
    pub metallic: f64,
    pub roughness: f64,
    pub specular: f64,
    pub coat: f64,
    /// The solid's palette, if it has one, stands in for `color`.
    pub takes_palette: bool,
}

impl Finish {
    pub const MATTE_WHITE: Self = Self::new([1.0; 3], [0.0, 0.5, 0.0, 0.0]);
    /// At this, a non-metal reflects all light.
    pub const MOST_SPECULAR: f64 = 12.5;
    pub(crate) const FLOOR: Self = Self::new([0.2; 3], [0.0, 0.4, 0.5, 0.0]);

    const fn new(color: [f64; 3], [metallic, roughness, specular, coat]: [f64; 4]) -> Self {
        Self {
            color,
            metallic,
            roughness,
            specular,
            coat,
            takes_palette: false,
        }
    }
}

impl Preset {
    /// Frozen, as defaults are.
    fn finish(self) -> Finish {
        match self {
            Self::Gold => Finish::new([1.0, 0.74, 0.3], [1.0, 0.17, 0.5, 0.0]),
            Self::Copper => Finish::new([0.95, 0.56, 0.42], [1.0, 0.26, 0.5, 0.0]),
            Self::Silver => Finish::new([0.96, 0.95, 0.91], [1.0, 0.22, 0.5, 0.0]),
            Self::Chrome => Finish::new([0.74, 0.76, 0.78], [1.0, 0.06, 0.5, 0.0]),
            Self::Porcelain => Finish::new([0.88, 0.87, 0.83], [0.0, 0.4, 0.0, 1.0]),
            Self::Clay => Finish::new([0.6, 0.29, 0.18], [0.0, 0.75, 0.2, 0.0]),
            Self::Obsidian => Finish::new([0.012, 0.012, 0.016], [0.0, 0.12, 0.9, 0.0]),
        }
    }
}

/// Declares a struct with the fields of a surface after its own. serde's `flatten` would let unknown fields pass.
macro_rules! with_finish {
    ($(#[$meta:meta])* $name:ident { $($own:tt)* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        $(#[$meta])*
        pub struct $name {
            $($own)*
            /// As material.preset.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub preset: Option<$crate::Preset>,
            /// The base colour in linear [red, green, blue], each 0 to 1.
            #[serde(skip_serializing_if = "Option::is_none")]
            #[schemars(inner(range(min = 0, max = 1)))]
            pub color: Option<[f64; 3]>,
            /// As material.metallic.
            #[serde(skip_serializing_if = "Option::is_none")]
            #[schemars(range(min = 0, max = 1))]
            pub metallic: Option<f64>,
            /// As material.roughness.
            #[serde(skip_serializing_if = "Option::is_none")]
            #[schemars(range(min = 0, max = 1))]
            pub roughness: Option<f64>,
            /// As material.specular. 0 is purely matte.
            #[serde(skip_serializing_if = "Option::is_none")]
            #[schemars(range(min = 0, max = $crate::Finish::MOST_SPECULAR))]
            pub specular: Option<f64>,
            /// As material.coat.
            #[serde(skip_serializing_if = "Option::is_none")]
            #[schemars(range(min = 0, max = 1))]
            pub coat: Option<f64>,
        }

        impl $name {
            /// What is unset comes from the preset, or else from `otherwise`.
            pub fn over(&self, otherwise: $crate::Finish) -> $crate::Finish {
                let base = self.preset.map_or(otherwise, $crate::Finish::from);
                $crate::Finish {
                    color: self.color.unwrap_or(base.color),
                    metallic: self.metallic.unwrap_or(base.metallic),
                    roughness: self.roughness.unwrap_or(base.roughness),
                    specular: self.specular.unwrap_or(base.specular),
                    coat: self.coat.unwrap_or(base.coat),
                    takes_palette: base.takes_palette && self.color.is_none(),
                }
            }
        }
    };
}
pub(crate) use with_finish;

with_finish!(FaceMaterial {});

impl From<Preset> for Finish {
    fn from(preset: Preset) -> Self {
        preset.finish()
    }
}

impl Material {
    /// The API server fills in `color` and `specular`, so at their defaults they count as unset.
    pub fn finish(&self) -> Finish {
        let usual = Self::default();
        let given = FaceMaterial {
            preset: self.preset,
            color: (self.color != usual.color).then_some(self.color),
            metallic: self.metallic,
            roughness: self.roughness,
            specular: (self.specular != usual.specular).then_some(self.specular),
            coat: self.coat,
        };
        let finish = given.over(Finish::new(usual.color, [0.0, 0.5, usual.specular, 0.0]));
        Finish {
            takes_palette: true,
            ..finish
        }
    }
}
