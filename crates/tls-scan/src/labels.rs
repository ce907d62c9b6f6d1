//! Enums whose values have one spelling, in JSON and in text.

macro_rules! labels {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident {
        $($(#[$about:meta])* $variant:ident = $label:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        $visibility enum $name {
            $(#[doc = concat!("`", $label, "`.")] $(#[$about])* #[serde(rename = $label)] $variant,)*
        }

        impl $name {
            /// Every value, in order.
            #[allow(dead_code)]
            $visibility const ALL: &[Self] = &[$(Self::$variant),*];

            /// As results spell it.
            $visibility fn name(self) -> &'static str {
                match self { $(Self::$variant => $label),* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
