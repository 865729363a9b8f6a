//! The predeclared boolean, numeric and string types, `unsafe.Pointer`, and the types of untyped values.

use super::TypeId;

macro_rules! basic_types {
    ($($variant:ident $constant:ident $name:literal $size:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Basic {
            $($variant,)*
        }

        impl Basic {
            pub const ALL: &[Basic] = &[$(Basic::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Basic::$variant => $name,)* }
            }

            /// In bytes; zero for an untyped kind.
            pub fn size(self) -> u64 {
                match self { $(Basic::$variant => $size,)* }
            }
        }

        impl TypeId {
            $(pub const $constant: TypeId = Basic::$variant.id();)*
        }
    };
}

// The predicates below rely on this order, and so does the ranking of untyped numbers.
basic_types! {
    Bool BOOL "bool" 1,
    Int INT "int" 8,
    Int8 INT8 "int8" 1,
    Int16 INT16 "int16" 2,
    Int32 INT32 "int32" 4,
    Int64 INT64 "int64" 8,
    Uint UINT "uint" 8,
    Uint8 UINT8 "uint8" 1,
    Uint16 UINT16 "uint16" 2,
    Uint32 UINT32 "uint32" 4,
    Uint64 UINT64 "uint64" 8,
    Uintptr UINTPTR "uintptr" 8,
    Float32 FLOAT32 "float32" 4,
    Float64 FLOAT64 "float64" 8,
    Complex64 COMPLEX64 "complex64" 8,
    Complex128 COMPLEX128 "complex128" 16,
    String STRING "string" 16,
    UnsafePointer UNSAFE_POINTER "unsafe.Pointer" 8,
    UntypedBool UNTYPED_BOOL "untyped bool" 0,
    UntypedInt UNTYPED_INT "untyped int" 0,
    UntypedRune UNTYPED_RUNE "untyped rune" 0,
    UntypedFloat UNTYPED_FLOAT "untyped float" 0,
    UntypedComplex UNTYPED_COMPLEX "untyped complex" 0,
    UntypedString UNTYPED_STRING "untyped string" 0,
    UntypedNil UNTYPED_NIL "untyped nil" 0,
}

impl Basic {
    pub const fn id(self) -> TypeId {
        TypeId(self as u32)
    }

    pub fn is_untyped(self) -> bool {
        self >= Basic::UntypedBool
    }

    pub fn is_boolean(self) -> bool {
        matches!(self, Basic::Bool | Basic::UntypedBool)
    }

    pub fn is_signed(self) -> bool {
        (Basic::Int..=Basic::Int64).contains(&self)
    }

    pub fn is_unsigned(self) -> bool {
        (Basic::Uint..=Basic::Uintptr).contains(&self)
    }

    pub fn is_integer(self) -> bool {
        self.is_signed()
            || self.is_unsigned()
            || matches!(self, Basic::UntypedInt | Basic::UntypedRune)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Basic::Float32 | Basic::Float64 | Basic::UntypedFloat)
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Basic::Complex64 | Basic::Complex128 | Basic::UntypedComplex)
    }

    pub fn is_numeric(self) -> bool {
        self.is_integer() || self.is_float() || self.is_complex()
    }

    pub fn is_string(self) -> bool {
        matches!(self, Basic::String | Basic::UntypedString)
    }

    pub fn is_ordered(self) -> bool {
        self.is_integer() || self.is_float() || self.is_string()
    }
}
