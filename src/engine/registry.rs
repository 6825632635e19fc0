//! The node types that an engine knows.

use std::collections::HashMap;

use tadka_flow::{Catalogue, NodeType, Setting};

use crate::{Behaviour, Declaration, Faults};

type Build = fn(&serde_json::Value, &mut Faults) -> Option<Behaviour>;

pub struct Registry {
    catalogue: Catalogue,
    builders: HashMap<&'static str, Build>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { catalogue: Catalogue::new(Vec::new()), builders: HashMap::new() }
    }
}

impl Registry {
    pub fn with<T: Declaration>(mut self) -> Self {
        let (help, settings) = Setting::declared_by::<T>();
        let ports = T::PORTS.iter().map(|port| (*port).to_owned()).collect();
        self.catalogue.types.push(NodeType {
            name: T::NAME.into(),
            family: T::FAMILY,
            role: T::ROLE,
            help,
            settings,
            ports,
            example: T::EXAMPLE.into(),
        });
        self.builders.insert(T::NAME, |settings, faults| {
            let node = T::deserialize(settings).map_err(|error| faults.report("", error.to_string())).ok()?;
            node.check(faults);
            Some(node.behaviour())
        });
        self
    }

    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    pub(crate) fn build(
        &self,
        type_name: &str,
        settings: &serde_json::Value,
        faults: &mut Faults,
    ) -> Option<Behaviour> {
        self.builders.get(type_name)?(settings, faults)
    }
}
