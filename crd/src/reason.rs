//! Why a render stands as it does: the reason of its conditions.

macro_rules! reasons {
    ($($name:ident),* $(,)?) => {
        /// docs/reference/status.md explains each, and a test holds that list complete.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason { $($name),* }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }
        }
    };
}

reasons! {
    Checking, Starting, Tracing, MayNotFit, Storing, Suspended,
    NoPool, WaitingForDispatcher, WaitingForNats, WaitingForPool, WaitingForQuota, WaitingForStitcher, WaitingForStore,
    WaitingForTurn, WaitingForWorkers,
    Stored, AlreadyStored, EmptyImage, Timed, Removed,
    DeadlineExceeded, InvalidScene, TileFailed, TooMuchWork,
}

impl Reason {
    /// `None` for one of a later release.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|reason| reason.name() == name)
    }

    /// Whether someone should look at the farm or the picture, though the render has not failed.
    pub fn is_a_warning(self) -> bool {
        matches!(
            self,
            Self::EmptyImage
                | Self::MayNotFit
                | Self::WaitingForNats
                | Self::WaitingForQuota
                | Self::WaitingForStore
        )
    }

    /// Whether something outside the render holds it up.
    pub fn is_a_wait(self) -> bool {
        self == Self::NoPool || self.name().starts_with("Waiting")
    }
}
