//! Starts short-lived slices in the frame, although their sizes are known only at run time.
//!
//! Each `make`, `append`, `[]byte(s)` or `string(b)` whose array does not escape gets a small buffer, and
//! calls the runtime only for what does not fit. If the array outlives a turn of its loop, the buffer
//! serves the first one alone.
//!
//! ```text
//! make([]int, n)        if n <= 8 { the zeroed buffer } else { makeslice(n) }
//! ```

use gol_runtime::abi::entries;
use gol_runtime::heap::Layout;

use super::{Context, escape};
use crate::ir::{
    Block, Builder, Callee, Compare, Flow, FuncId, Function, LoopId, Op, Region, Scalar, Shared,
    Slot, Value,
};

/// As in Go, since `cap` shows it.
const GO_BYTES: usize = 32;
const MAKE_BYTES: usize = 64;

#[derive(Clone, Copy)]
struct Request {
    block: Block,
    index: usize,
    kind: Kind,
    elem: Layout,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Make,
    Append,
    ToBytes,
    ToString,
}

impl Request {
    fn at(function: &Function, block: Block, index: usize) -> Option<Request> {
        let call = &function[function[block].insts[index]];
        let Op::Call(Callee::Native(native)) = call.op else { return None };
        let conversion = |kind| Some(Request { block, index, kind, elem: Layout::bytes(1) });
        if std::ptr::eq(native.0, &entries::stringtobytes) {
            return conversion(Kind::ToBytes);
        }
        if std::ptr::eq(native.0, &entries::bytestostring) {
            return conversion(Kind::ToString);
        }
        let kind =
            if std::ptr::eq(native.0, &entries::growslice) { Kind::Append } else { Kind::Make };
        let Op::Elements(elem) = function[*call.args.first()?].op else { return None };
        let request = Request { block, index, kind, elem: *elem };
        (call.op.makes_array() && (1..=request.bytes()).contains(&elem.size)).then_some(request)
    }

    fn bytes(self) -> usize {
        if self.kind == Kind::Make { MAKE_BYTES } else { GO_BYTES }
    }
}

pub fn provide(function: &mut Function, id: FuncId, context: &mut dyn Context) {
    let requests: Vec<Request> = function
        .block_ids()
        .flat_map(|block| (0..function[block].insts.len()).map(move |index| (block, index)))
        .filter_map(|(block, index)| Request::at(function, block, index))
        .collect();
    if requests.is_empty() {
        return;
    }

    let flow = Flow::of(function);
    let arrays =
        requests.iter().map(|request| function.call_results(request.block, request.index)[0]);
    let scopes = escape::scopes(function, &flow, id, context, arrays);

    let mut b = Builder::over(function);
    // For a buffer that can be used only once in a turn of an outer loop, the flag that says it has been.
    let mut flagged: Vec<(LoopId, Slot)> = Vec::new();
    // Last first, so that splitting a block leaves the indices of its earlier calls alone.
    for (request, scope) in requests.into_iter().zip(scopes).rev() {
        let Some(scope) = scope else { continue };
        let is_outlived = scope != flow.innermost(request.block);
        let taken = is_outlived.then(|| b.function.add_slot(Layout::bytes(1), false));
        flagged.extend(taken.map(|taken| (scope, taken)));
        try_buffer(&mut b, request, taken);
    }

    for (scope, taken) in flagged {
        b.prepend(flow.loops[scope].header, |b| {
            let flag = b.pointer(Op::Slot(taken), &[]);
            let no = b.bool(false);
            b.store(no, flag, 0, Region::Data);
        });
    }
    *function = b.function;
}

fn try_buffer(b: &mut Builder, request: Request, taken: Option<Slot>) {
    let (call, after) = b.function.cut_out_call(request.block, request.index);
    let slow = b.cold_block();
    let first_block = b.function.blocks.len();
    b.block = request.block;
    b.site = call.site;

    let require = |b: &mut Builder, op, left: Value, right: Value| {
        let holds = b.compare(op, left, right);
        b.guard(holds, slow);
    };
    let capacity = b.int((request.bytes() / request.elem.size) as i64);
    match (request.kind, &call.args[..]) {
        (Kind::Append, &[_, _, len, _, needed]) => {
            let zero = b.int(0);
            require(b, Compare::Eq, len, zero);
            require(b, Compare::UnsignedLe, needed, capacity);
        }
        (Kind::Make, &[_, len, cap]) => {
            require(b, Compare::UnsignedLe, cap, capacity);
            require(b, Compare::UnsignedLe, len, cap);
        }
        (Kind::ToBytes | Kind::ToString, &[_, len]) => {
            require(b, Compare::UnsignedLe, len, capacity)
        }
        _ => unreachable!("these are the natives' parameters"),
    }
    if let Some(taken) = taken {
        let flag = b.pointer(Op::Slot(taken), &[]);
        let no = b.bool(false);
        let yes = b.bool(true);
        let is_taken = b.load(Scalar::I8, flag, 0, Region::Data);
        require(b, Compare::Eq, is_taken, no);
        b.store(yes, flag, 0, Region::Data);
    }

    let buffer = b.slot(request.elem.resized(request.bytes()));
    b.effect(Op::Zero(request.bytes()), &[buffer]);
    if matches!(request.kind, Kind::ToBytes | Kind::ToString) {
        let memmove = Callee::Native(Shared(&entries::memmove));
        b.call(memmove, &[buffer, call.args[0], call.args[1]], &[]);
    }
    let types: Vec<Scalar> =
        b.function[after].params.iter().map(|&param| b.type_of(param)).collect();
    // The runtime gives a string's length, but a slice's capacity.
    let count = if request.kind == Kind::ToString { call.args[1] } else { capacity };
    b.join(after, &[buffer, count][..types.len()]);
    let is_cold = b.function[request.block].cold;
    for block in b.function.blocks.values_mut().skip(first_block) {
        block.cold = is_cold;
    }

    b.block = slow;
    b.function[slow].cold = is_cold;
    let Op::Call(callee) = call.op else { unreachable!("it is a call") };
    let results = b.call(callee, &call.args, &types);
    b.join(after, &results);
}
