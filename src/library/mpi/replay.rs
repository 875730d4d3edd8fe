//! Lets a checkpointed time step run again without its messages: the floats that it received are kept with their parts.
//! So each rank follows its own schedule.

use super::abi::PROC_NULL;
use super::calls::{Kind, Role};
use super::parts::*;
use super::receives;
use super::steps::*;
use crate::ir::*;

/// Makes the buffers that a call is about to write part of the state.
///
/// Its operands are followed by its parts, the site and privacy to announce them with, and whether it must have parts.
pub fn announce(operands: Operands) {
    const MESSAGE: &str = "ferrozyme: a time loop needs checkpoints, but receives reals with a datatype that has none. \
        Use the datatype of the buffer\n";
    let [list, site, is_private, needs_parts] = operands.args[operands.call.roles.len()..].as_chunks().0[0];
    let touch = |part| touch(part, site, is_private);
    if matches!(operands.call.kind, Kind::Receive | Kind::Expect) {
        let datatype = operands.get(Role::Datatype);
        (needs_parts & operands.get(Role::Peer).differs(PROC_NULL))
            .then(|| stop_if(!Step::HasFloats.get(&[datatype], Type::BOOL), MESSAGE));
        receives::each_current(list.builder, touch);
    } else {
        stop_if(needs_parts & list.equals(0), MESSAGE);
        each_target(operands.call.kind, list, touch);
    }
}

/// Copies what a call has written. A receive that started before the checkpoints did is announced only now.
pub fn keep(kind: Kind, [list, site, is_private]: [Expr; 3]) {
    each_target(kind, list, |part| {
        touch(part, site, is_private);
        part.set(CONTENTS, part.view().pack(0));
        free_later(part.get(CONTENTS));
    });
}

pub fn recall(kind: Kind, list: Expr) {
    each_target(kind, list, |part| part.view().unpack(part.get(CONTENTS)));
}

fn each_target<'a>(kind: Kind, list: Expr<'a>, visit: impl FnOnce(Part<'a>)) {
    each_part(list, |part| {
        let is_target = part.get(IS_SOURCE).equals(0) | list.builder.bool(kind.completes());
        (is_target & part.get(FLOAT_COUNT).differs(0)).then(|| visit(part));
    });
}

fn touch<'a>(part: Part<'a>, site: Expr<'a>, is_private: Expr<'a>) {
    let (view, (low, bytes)) = (part.view(), part.view().span());
    let args = [site, view.pointer, view.pointer.at(low), view.pointer.at(low + bytes), is_private];
    site.builder.emit(Op::Runtime(Routine::Checkpoint(Checkpoint::Touch)), &args.map(|it| it.value), &[]);
}
