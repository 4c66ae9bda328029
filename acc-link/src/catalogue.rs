//! All that the facts seen so far say about each type.
//!
//! No derive lists a struct's fields. Only those that the nest or its routines name are known, and only they move.

use crate::{Fact, Field, Shape, Tag, Type};
use std::any::TypeId;
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Catalogue {
    types: HashMap<TypeId, Type>,
    fields: HashMap<TypeId, Vec<Field>>,
    literals: HashSet<TypeId>,
    tags: HashMap<TypeId, Tag>,
}

impl Catalogue {
    /// Returns whether the facts held anything new.
    pub fn learn(&mut self, facts: &[Fact]) -> bool {
        let mut is_new = false;
        for fact in facts {
            is_new |= match fact {
                Fact::Type(ty) => self.add(*ty),
                Fact::Field(field) => self.add_field(*field),
                Fact::Literal(ty) => self.literals.insert(ty.id),
                _ => false,
            };
        }
        is_new
    }

    fn add(&mut self, ty: Type) -> bool {
        self.tags.extend(ty.tag.map(|tag| (ty.id, tag)));
        if matches!(ty.shape, Shape::Scalar(_) | Shape::Reference(_) | Shape::Other)
            || self.types.insert(ty.id, ty).is_some()
        {
            return false;
        }
        match ty.shape {
            Shape::Sequence(sequence) => (sequence.inner)().into_iter().for_each(|inner| _ = self.add(inner)),
            Shape::Tuple(fields) => {
                // Patterns take a tuple apart by position, so its fields are kept in order.
                self.fields.insert(ty.id, fields());
                self.literals.insert(ty.id);
            }
            _ => {}
        }
        true
    }

    fn add_field(&mut self, field: Field) -> bool {
        let is_new_type = self.add(field.ty);
        let known = self.fields.entry(field.owner).or_default();
        let is_new = known.iter().all(|it| it.name != field.name);
        known.extend(is_new.then_some(field));
        is_new || is_new_type
    }

    /// The fullest description of a type.
    pub fn resolve(&self, outline: Type) -> Type {
        self.types.get(&outline.id).copied().unwrap_or(outline)
    }

    pub fn fields(&self, ty: &Type) -> &[Field] {
        self.fields.get(&ty.id).map_or(&[], Vec::as_slice)
    }

    /// None unless the type is taken for an enum. A struct of one `bool` is too, until some code names its field.
    pub fn tag(&self, ty: &Type) -> Option<Tag> {
        let is_opaque = matches!(ty.shape, Shape::Other) && self.fields(ty).is_empty();
        ty.tag.or_else(|| self.tags.get(&ty.id).copied()).filter(|_| is_opaque)
    }

    /// Whether assigning the known fields assigns the whole value.
    pub fn is_complete(&self, ty: &Type) -> bool {
        let covered: usize = self.fields(ty).iter().map(|field| field.ty.size).sum();
        !ty.needs_drop && (self.literals.contains(&ty.id) || covered == ty.size)
    }
}
