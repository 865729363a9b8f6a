//! The natives of `errors`.

use crate::support::interfaces::Known;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::Kind;
use gol_runtime::value::{BorrowedSlice, Interface, Slice};
use gol_runtime::{natives, race};

natives! {
    [bounded]
    fn withoutNil(g: &Goroutine, errors: BorrowedSlice<Interface>) -> Slice<Interface> {
        let present = || errors.iter().copied().filter(|error| !error.is_nil());
        match present().count() {
            0 => Slice::NIL,
            count => g.build_slice(count, present()),
        }
    }

    [bounded]
    fn sameOfOneType(error: Interface, target: Interface) -> Result<bool, Panic> {
        let can_compare = target.ty().is_some_and(|ty| ty.comparable);
        Ok(can_compare && error.equal(&target)?)
    }

    [bounded]
    fn checkTarget(g: &Goroutine, target: Interface) -> Result<(), Panic> {
        let fault = match target.ty() {
            None => "target cannot be nil",
            Some(ty) if ty.kind != Kind::Pointer || target.data() == 0 => {
                "target must be a non-nil pointer"
            }
            Some(ty) if ty.elem().kind == Kind::Interface => return Ok(()),
            Some(ty) if Known::Error.tab(g, ty.elem()).is_some() => return Ok(()),
            Some(_) => "*target must be interface or implement error",
        };
        Err(Panic::Text(format!("errors: {fault}")))
    }

    [bounded]
    fn assign(g: &Goroutine, target: Interface, error: Interface) -> bool {
        let (Some(pointer), Some((ty, value))) = (target.ty(), error.value()) else { return false };

        let wanted = pointer.elem();
        let place = target.data() as *mut u8;
        if wanted.kind == Kind::Interface {
            let Ok(tab) = ty.itab(wanted, g.program()) else { return false };
            // SAFETY: `checkTarget` found a non-nil pointer, and it points at this interface type.
            unsafe { place.cast::<Interface>().write(error.with_tab(tab)) };
        } else if wanted == ty {
            // SAFETY: `checkTarget` found a non-nil pointer, and it points at the error's type.
            unsafe { place.copy_from(value, ty.size) };
        } else {
            return false;
        }
        race::write(place, wanted.size);
        true
    }
}
