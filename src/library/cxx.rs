//! Models and effects of the routines that libstdc++ keeps out of line.
//!
//! A routine that links nodes needs a model, as the shadows of those nodes must be linked alike. One that only handles
//! text or numbers runs as it is.

use cranelift_entity::PrimaryMap;

use super::effects::Extra::{self, *};
use super::is_listed;
use crate::ir::Reach::{self, *};
use crate::ir::*;

/// The size of a `std::string`, which starts with the address of its text.
pub const STRING_BYTES: u64 = 32;

/// Routines without derivatives, as in `effects`.
pub(super) const PASSIVE: &[(&str, &[Reach], Extra)] = &[
    (
        "_ZSt11_Hash_bytes* _ZNSaIcE* __dynamic_cast _ZNSt9exceptionD* _ZNSt8bad_castD* _ZNSt9bad_allocD* \
         _ZNSt13runtime_errorD* _ZNSt11logic_errorD* _ZSt18uncaught_exceptionv _ZSt19uncaught_exceptionsv",
        &[Nothing],
        Plain,
    ),
    // A stream keeps its state behind its own address.
    (
        "_ZNSo* _ZStls* _ZSt16__ostream_insert* _ZSt4endl* _ZSt5flush* _ZNSt9basic_ios* _ZNKSt9basic_ios* \
         _ZNSt8ios_base* _ZNKSt5ctype* _ZNSt6locale* _ZNKSt8__detail20_Prime_rehash_policy*",
        &[Pointee, Nothing],
        Plain,
    ),
    (READERS, &[Pointee], WritesFloats),
    ("_ZNSi4read* _ZNSi8readsome* _ZNSirsERe _ZNSi10_M_extractIe*", &[Pointee], WritesFloats),
    (
        "_ZNSt7__cxx1112basic_stringIc* _ZNKSt7__cxx1112basic_stringIc* _ZStplIc* _ZNSt7__cxx119to_string* \
         _ZNSt7__cxx1115basic_stringbuf* _ZNKSt7__cxx1115basic_stringbuf* _ZNSt7__cxx1118basic_stringstream* \
         _ZNKSt7__cxx1118basic_stringstream* _ZNSt7__cxx1119basic_istringstream* _ZNSt7__cxx1119basic_ostringstream* \
         _ZNKSt7__cxx1119basic_ostringstream* _ZNSt13basic_filebuf* _ZNSt14basic_ifstream* _ZNSt14basic_ofstream* \
         _ZNSt12__basic_file* _ZNSi* _ZStrsIc* _ZSt7getline*",
        &[Everything],
        OwnsText,
    ),
];

/// `operator>>` for `double` and `float`.
const READERS: &str = "_ZNSirsERd _ZNSirsERf _ZNSi10_M_extractIdEERSiRT_ _ZNSi10_M_extractIfEERSiRT_";

/// Emits what a routine does, given its name and arguments, and returns its result.
type Recipe = for<'a> fn(&'static str, &[Expr<'a>]) -> Option<Expr<'a>>;

const MODELS: &[(&str, Recipe)] = &[
    ("_ZSt18_Rb_tree_increment*", |_, args| Some(Node(args[0]).neighbour(truth(args[0], RIGHT)).0)),
    ("_ZSt18_Rb_tree_decrement*", |_, args| Some(Node(args[0]).previous().0)),
    ("_ZSt29_Rb_tree_insert_and_rebalance*", |_, args| {
        Tree(Node(args[3])).insert(Node(args[1]), Node(args[2]), !args[0]);
        None
    }),
    ("_ZSt28_Rb_tree_rebalance_for_erase*", |_, args| {
        Tree(Node(args[1])).erase(Node(args[0]));
        Some(args[0])
    }),
    ("_ZNSt8__detail15_List_node_base7_M_hook*", |_, args| link(&[before(args[1]), args[0], args[1]])),
    ("_ZNSt8__detail15_List_node_base9_M_unhook*", |_, args| link(&[before(args[0]), after(args[0])])),
    ("_ZNSt8__detail15_List_node_base11_M_transfer*", |_, args| splice(args[0], args[1], args[2])),
    ("_ZNSt8__detail15_List_node_base10_M_reverse*", |_, args| reverse(args[0])),
    ("_ZNSt8__detail15_List_node_base4swap*", |_, args| swap(args[0], args[1])),
    ("__dynamic_cast", dynamic_cast),
    (READERS, read_real),
    ("qsort", super::sorting::qsort),
];

fn recipe(symbol: &str) -> Option<Recipe> {
    MODELS.iter().find(|(names, _)| is_listed(names, symbol)).map(|&(_, recipe)| recipe)
}

pub fn has_model(symbol: &str) -> bool {
    recipe(symbol).is_some()
}

/// Builds the model of a call, given the type of each argument, and its value if that is a known number.
pub fn build(symbol: &str, args: &[(Type, Option<i64>)]) -> Option<Program> {
    let (recipe, values) = (recipe(symbol)?, Values::default());
    let b = &Builder::new(&values);
    let params: Vec<Value> = args.iter().map(|&(ty, _)| b.fresh(ty)).collect();
    let known = |(&(ty, number), &param): (&(Type, Option<i64>), _)| number.map_or(param, |it| b.int(ty, it.into()));
    let args: Vec<Expr> = args.iter().zip(&params).map(|pair| b.expr(known(pair))).collect();
    let emit = || recipe(symbol.to_owned().leak(), &args).into_iter().map(|it| it.value).collect();
    let root = Function { name: symbol.into(), body: b.region(Nest::Branch, params, emit), ..Function::default() };
    Some(Program { values, functions: PrimaryMap::from_iter([root]), ..Program::default() })
}

fn call_original<'a>(symbol: &'static str, args: &[Expr<'a>]) -> Expr<'a> {
    args[0].builder.call(symbol, args, &[Type::Ptr])[0]
}

/// Makes the result from the operand, so that it has a shadow. Unless it is negative, the last argument says how far
/// into the wanted class the operand's class lies.
fn dynamic_cast<'a>(symbol: &'static str, args: &[Expr<'a>]) -> Option<Expr<'a>> {
    let (b, found) = (args[0].builder, call_original(symbol, args));
    let distance = found.cast(Cast::Bits, Type::INDEX) - args[0].cast(Cast::Bits, Type::INDEX);
    let expected = b.as_int(args[3].value).filter(|&it| it >= 0).map_or(distance, |_| -args[3]);
    (found.differs(0) & distance.differs(expected)).then(|| b.stop("ferrozyme: a dynamic_cast went sideways.\n", &[]));
    Some(args[0].at(expected).only_if(found.differs(0), 0))
}

/// A stream that has already failed leaves its target alone, and no stream reads a NaN.
fn read_real<'a>(symbol: &'static str, args: &[Expr<'a>]) -> Option<Expr<'a>> {
    let is_single = symbol.ends_with("Rf") || symbol.contains("IfE");
    let (b, ty) = (args[0].builder, Type::Float(if is_single { Precision::Single } else { Precision::Double }));
    let buffer = b.expr(b.allocate(Storage::Stack, b.index(ty.bytes())));
    buffer.store(b.expr(b.float(ty, f64::NAN)));
    call_original(symbol, &[args[0], buffer]);
    let number = buffer.load(ty);
    number.equals(number).then(|| args[1].store(number));
    Some(args[0])
}

fn truth(any: Expr, truth: bool) -> Expr {
    any.builder.expr(any.builder.bool(truth))
}

fn either<'a>(
    condition: Expr<'a>,
    if_true: impl FnOnce() -> Expr<'a>,
    if_false: impl FnOnce() -> Expr<'a>,
) -> Expr<'a> {
    let b = condition.builder;
    b.expr(b.either(condition.value, || vec![if_true().value], || vec![if_false().value])[0])
}

/// Takes steps from `start` for as long as the position passes `test`, and returns the first that does not.
fn walk<'a>(start: Node<'a>, test: impl Fn(Node<'a>) -> Expr<'a>, step: impl FnOnce(Node<'a>) -> Node<'a>) -> Node<'a> {
    let b = start.0.builder;
    let node = |carried: &[Value]| Node(b.expr(carried[0]));
    node(&b.repeat_while(&[start.0.value], |it| test(node(it)).value, |it| vec![step(node(it)).0.value]))
}

// A list is a ring through its head. Each node starts with the addresses of the next and the previous one.

fn after(node: Expr) -> Expr {
    node.load(Type::Ptr)
}

fn before(node: Expr) -> Expr {
    node.at(8).load(Type::Ptr)
}

fn link<'a>(nodes: &[Expr<'a>]) -> Option<Expr<'a>> {
    for pair in nodes.windows(2) {
        pair[0].store(pair[1]);
        pair[1].at(8).store(pair[0]);
    }
    None
}

fn splice<'a>(position: Expr<'a>, first: Expr<'a>, end: Expr<'a>) -> Option<Expr<'a>> {
    position.differs(end).then(|| {
        let last = before(end);
        link(&[before(first), end]);
        link(&[before(position), first]);
        link(&[last, position]);
    });
    None
}

fn reverse(head: Expr) -> Option<Expr> {
    let turn = |node| {
        let next = after(node);
        node.store(before(node));
        node.at(8).store(next);
        Node(next)
    };
    walk(turn(head), |node| node.0.differs(head), |node| turn(node.0));
    None
}

fn swap<'a>(left: Expr<'a>, right: Expr<'a>) -> Option<Expr<'a>> {
    let moves = [(left, right), (right, left)].map(|(old, new)| (old, new, after(old), before(old)));
    for (old, new, first, last) in moves {
        let or_head = |node: Expr<'a>| node.only_if(node.differs(old), new);
        link(&[new, or_head(first)]);
        link(&[or_head(last), new]);
    }
    None
}

const LEFT: bool = false;
const RIGHT: bool = true;

/// A node of a red-black tree: its colour, its parent and its two children. A side is true for the right.
#[derive(Clone, Copy)]
struct Node<'a>(Expr<'a>);

impl<'a> Node<'a> {
    fn is(self, other: Node<'a>) -> Expr<'a> {
        self.0.equals(other.0)
    }

    fn exists(self) -> Expr<'a> {
        self.0.differs(0)
    }

    fn is_red(self) -> Expr<'a> {
        either(self.exists(), || self.0.load(Type::I32).equals(0), || truth(self.0, false))
    }

    fn paint(self, is_red: Expr<'a>) {
        self.0.store((!is_red).cast(Cast::ZeroExtend, Type::I32));
    }

    fn redden(self) {
        self.paint(truth(self.0, true));
    }

    fn blacken(self) {
        self.paint(truth(self.0, false));
    }

    fn parent(self) -> Node<'a> {
        Node(self.0.at(8).load(Type::Ptr))
    }

    /// This branches because a computed offset would make all the fields of a node look like one.
    fn child(self, side: Expr<'a>) -> Node<'a> {
        Node(either(side, || self.0.at(24).load(Type::Ptr), || self.0.at(16).load(Type::Ptr)))
    }

    fn set_child(self, side: Expr<'a>, child: Node<'a>) {
        side.then(|| self.0.at(24).store(child.0));
        (!side).then(|| self.0.at(16).store(child.0));
    }

    fn adopt(self, side: Expr<'a>, child: Node<'a>) {
        self.set_child(side, child);
        child.exists().then(|| child.0.at(8).store(self.0));
    }

    fn side_of(self, child: Node<'a>) -> Expr<'a> {
        !self.child(truth(self.0, LEFT)).is(child)
    }

    /// The root and the header are each other's parents.
    fn is_top(self) -> Expr<'a> {
        self.parent().parent().is(self)
    }

    fn outermost(self, side: Expr<'a>) -> Node<'a> {
        walk(self, |it| it.child(side).exists(), |it| it.child(side))
    }

    /// The next node in order towards `side`, or the header if there is none.
    fn neighbour(self, side: Expr<'a>) -> Node<'a> {
        let climb = || walk(self, |it| !it.is_top() & it.parent().child(side).is(it), Node::parent).parent().0;
        Node(either(self.child(side).exists(), || self.child(side).outermost(!side).0, climb))
    }

    /// The header, which is red, comes after the last node.
    fn previous(self) -> Node<'a> {
        let left = truth(self.0, LEFT);
        Node(either(self.is_top() & self.is_red(), || self.child(!left).0, || self.neighbour(left).0))
    }
}

/// A tree's header: its parent is the root, and its children are the first and last nodes. The algorithms are those of
/// Cormen et al., Introduction to Algorithms, chapter 13.
#[derive(Clone, Copy)]
struct Tree<'a>(Node<'a>);

impl<'a> Tree<'a> {
    fn root(self) -> Node<'a> {
        self.0.parent()
    }

    fn sides(self) -> [Expr<'a>; 2] {
        [LEFT, RIGHT].map(|side| truth(self.0.0, side))
    }

    fn hang(self, parent: Node<'a>, side: Expr<'a>, node: Node<'a>) {
        parent.is(self.0).then(|| parent.0.at(8).store(node.0));
        (!parent.is(self.0)).then(|| parent.set_child(side, node));
        node.exists().then(|| node.0.at(8).store(parent.0));
    }

    fn replace(self, old: Node<'a>, new: Node<'a>) {
        self.hang(old.parent(), old.parent().side_of(old), new);
    }

    /// Moves `node` down towards `side`.
    fn rotate(self, node: Node<'a>, side: Expr<'a>) {
        let heir = node.child(!side);
        node.adopt(!side, heir.child(side));
        self.replace(node, heir);
        heir.adopt(side, node);
    }

    fn insert(self, node: Node<'a>, parent: Node<'a>, side: Expr<'a>) {
        node.redden();
        for end in self.sides() {
            node.set_child(end, Node(node.0.like(0)));
            (parent.is(self.0) | self.0.child(end).is(parent) & end.equals(side)).then(|| self.0.set_child(end, node));
        }
        self.hang(parent, side, node);
        walk(node, |it| !it.is(self.root()) & it.parent().is_red(), |it| self.part_reds(it));
        self.root().blacken();
    }

    /// Mends a red node with a red parent, and returns the node that may have one now.
    fn part_reds(self, node: Node<'a>) -> Node<'a> {
        let (parent, grandparent) = (node.parent(), node.parent().parent());
        let side = grandparent.side_of(parent);
        let uncle = grandparent.child(!side);
        grandparent.redden();
        let recolour = || {
            [parent, uncle].into_iter().for_each(Node::blacken);
            grandparent.0
        };
        let restructure = || {
            parent.child(!side).is(node).then(|| self.rotate(parent, side));
            grandparent.child(side).blacken();
            self.rotate(grandparent, !side);
            self.root().0
        };
        Node(either(uncle.is_red(), recolour, restructure))
    }

    fn erase(self, node: Node<'a>) {
        let [left, right] = self.sides();
        for end in [left, right] {
            self.0.child(end).is(node).then(|| self.0.set_child(end, node.neighbour(!end)));
        }
        // A node with two children gives its position to its successor, whose own position goes instead.
        let is_full = node.child(left).exists() & node.child(right).exists();
        let gone = Node(either(is_full, || node.child(right).outermost(left).0, || node.0));
        let (orphan, was_red) = (gone.child(!gone.child(left).exists()), gone.is_red());
        let (parent, side) = (gone.parent(), gone.parent().side_of(gone));
        self.hang(parent, side, orphan);
        is_full.then(|| {
            [left, right].into_iter().for_each(|side| gone.adopt(side, node.child(side)));
            gone.paint(node.is_red());
            self.replace(node, gone);
        });
        // A black node's only child is red. If it had none, that side of its parent is the one that is now empty.
        orphan.exists().then(|| orphan.blacken());
        (!was_red & !orphan.exists() & !parent.is(self.0)).then(|| {
            let parent = Node(gone.0.only_if(parent.is(node), parent.0));
            let short = self.lengthen(parent, side);
            let is_stuck = |it: Node<'a>| !it.is(self.root()) & !it.is_red();
            walk(short, is_stuck, |it| self.lengthen(it.parent(), it.parent().side_of(it))).blacken();
        });
    }

    /// Mends a `side` of `parent` that lacks a black node. Returns the subtree that lacks one now, or else the root.
    fn lengthen(self, parent: Node<'a>, side: Expr<'a>) -> Node<'a> {
        parent.child(!side).is_red().then(|| {
            parent.child(!side).blacken();
            parent.redden();
            self.rotate(parent, side);
        });
        let sibling = parent.child(!side);
        let borrow = || {
            (!sibling.child(!side).is_red()).then(|| self.rotate(sibling, !side));
            let heir = parent.child(!side);
            heir.paint(parent.is_red());
            [parent, heir.child(!side)].into_iter().for_each(Node::blacken);
            self.rotate(parent, side);
            self.root().0
        };
        let shorten = || {
            sibling.redden();
            parent.0
        };
        Node(either(sibling.child(side).is_red() | sibling.child(!side).is_red(), borrow, shorten))
    }
}
