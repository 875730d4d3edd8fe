! Allocation, deep copy, finalization and defined assignment, through nested, recursive and polymorphic types.
#include "../../support/check.inc"

module kernels
  implicit none
  type :: bag
    integer :: count = 2
    real(8) :: weight = 1.5d0
    real(8), allocatable :: items(:)
    real(8) :: spare(20) = 0.5d0
    character(3) :: name = 'bag'
  end type

  type :: tree
    real(8) :: value
    type(tree), allocatable :: child
  end type

  type :: ledger
    real(8) :: amount = 0
    real(8), pointer :: total => null()
  contains
    final :: settle
  end type

  type :: doubler
    real(8) :: value = 0
  contains
    procedure :: double
    generic :: assignment(=) => double
  end type

  type :: holder
    type(doubler) :: inner
  end type

  type :: base
    real(8) :: a
  end type

  type, extends(base) :: counted
    integer(8) :: k
  end type

  type, extends(base) :: listed
    real(8) :: b
    real(8), allocatable :: c(:)
  end type

  type :: slot
    class(base), allocatable :: item
  end type

  type :: row
    real(8), allocatable :: items(:)
  end type
contains
  impure elemental subroutine settle(self)
    type(ledger), intent(inout) :: self
    if (associated(self%total)) self%total = self%total*self%amount
  end subroutine

  elemental subroutine double(to, from)
    class(doubler), intent(inout) :: to
    type(doubler), intent(in) :: from
    to%value = 2*from%value**2
  end subroutine

  subroutine nested(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    type(bag), allocatable :: bags(:), others(:)
    integer :: i, status
    character(40) :: message
    allocate (bags(3), stat=status)
    do i = 1, 2
      bags(i)%items = x(i:)*bags(i)%weight
      bags(i)%spare(i:i + 5) = y(:6)
    end do
    allocate (others, source=bags)
    others(1)%items = others(1)%items**2
    bags(2:) = others(:2)
    bags = [bags, others(2)]
    message = ''
    allocate (bags(9), stat=status, errmsg=message)
    if (message == '') error stop
    y = bags(2)%items(:m)*bags(4)%items(:m)*bags(4)%count + bags(3)%spare(3) + merge(x(1), x(2), status /= 0)
    deallocate (others, stat=status)
  end subroutine

  subroutine recursive_type(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    type(tree) :: root, copy
    root%value = x(1)
    allocate (root%child)
    root%child%value = x(2)
    root%child%child = tree(x(3)*y(1))
    copy = root
    root = copy%child
    copy%child%child%value = copy%child%child%value**2
    y(1) = copy%child%child%value*root%value + root%child%value*copy%value
  end subroutine

  subroutine finalized(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8), target :: total
    type(ledger), allocatable :: many(:)
    total = y(1)
    block
      type(ledger) :: one
      one%amount = x(1)
      one%total => total
    end block
    allocate (many(2))
    many%amount = x(2:3)
    many(2)%total => total
    deallocate (many)
    y(2) = total
  end subroutine

  subroutine defined(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    type(holder) :: first, second
    first%inner%value = x(1)
    second = first
    y(1) = y(1)*second%inner%value
  end subroutine

  subroutine polymorphic(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    type(slot) :: slots(3), copies(3)
    integer :: i
    slots(1)%item = base(x(1))
    allocate (slots(2)%item, source=counted(x(2), n))
    slots(3)%item = listed(x(3), x(4), y)
    copies = slots
    call move_alloc(copies(3)%item, copies(1)%item)
    allocate (copies(3)%item, mold=slots(1)%item)
    copies(3)%item%a = x(5)
    do i = 1, 3
      select type (it => copies(i)%item)
      class is (listed)
        y(i) = it%a*it%b*sum(it%c)
      type is (counted)
        y(i) = it%a**2*it%k
      class default
        y(i) = it%a**3
      end select
    end do
  end subroutine

  subroutine polymorphic_array(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    class(base), allocatable :: items(:), copies(:)
    integer :: i
    items = [(listed(x(i), y(i), x(:i)), i=1, m)]
    copies = cshift(items, 1)
    select type (copies)
    type is (listed)
      y = copies%a*copies%b + [(sum(copies(i)%c)/n, i=1, m)]
    end select
    items = [(counted(y(i), i), i=1, m)]
    call square_all(items(::2))
    y = y + items%a
  end subroutine

  subroutine square_all(items)
    class(base) :: items(:)
    items%a = items%a**2
  end subroutine

  subroutine unlimited(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    class(*), allocatable :: anything
    integer :: i
    do i = 1, 2
      if (i == 1) anything = x(1)*x(2)
      if (i == 2) anything = base(x(3))
      select type (anything)
      type is (real(8))
        y(i) = y(i)*anything
      type is (base)
        y(i) = y(i)/anything%a
      end select
    end do
    call keep(anything, 3)
    call keep(anything, base(x(4)))
    select type (anything)
    type is (base)
      y(3) = y(3)*anything%a
    end select
  end subroutine

  subroutine keep(copy, original)
    class(*), allocatable, intent(out) :: copy
    class(*) :: original
    allocate (copy, source=original)
  end subroutine

  subroutine pointers(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8), pointer :: flat(:), square(:, :), shifted(:)
    type(bag), pointer :: bags(:)
    allocate (flat, source=x)
    square(0:2, 1:2) => flat
    shifted(5:) => flat(::2)
    allocate (bags(2))
    bags(2)%items = square(1, :)*shifted(6)
    y(:2) = y(:2)*bags(2)%items*bags(1)%weight
    deallocate (flat, bags)
  end subroutine

  subroutine dummies(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8), allocatable :: a(:, :)
    type(row) :: levelled
    call fill(a, x)
    call fill(a, x*y(1))
    levelled%items = y
    call level(levelled, x(2))
    y = y*a(:m, 2)*levelled%items
  end subroutine

  ! Nothing here shows the rank of a first component.
  subroutine level(self, height)
    class(row) :: self
    real(8) :: height
    self%items = height
  end subroutine

  subroutine fill(a, x)
    real(8), allocatable :: a(:, :)
    real(8) :: x(:)
    integer :: status
    if (allocated(a)) deallocate (a, stat=status)
    allocate (a(size(x), 2), stat=status)
    a = 1
    a(:, 2) = a(:, 1) + x
  end subroutine

  subroutine masked_loops(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: a(3, 3)
    integer :: i, order(3)
    a = reshape(x(:9), [3, 3])
    order = [3, 1, 2]
    forall (i=1:3) a(i, :i) = a(4 - i, :i)*y(i)
    forall (i=1:n/3) x(3*i) = x(n + 1 - i)**2
    forall (i=1:3)
      where (a(:, i) > 0.2d0) a(:, i) = a(i, :)*2
    end forall
    y(order) = y(:3)*a(order, 1)
    where (y > 0.4d0)
      y = y(m:1:-1)*x(:m)
    elsewhere
      y = sqrt(y)
    end where
  end subroutine
end module

program main
  use checking
  use kernels
  CHECK(nested)
  CHECK(recursive_type)
  CHECK(finalized)
  CHECK(defined)
  CHECK(polymorphic)
  CHECK(polymorphic_array)
  CHECK(unlimited)
  CHECK(pointers)
  CHECK(dummies)
  CHECK(masked_loops)
  print *, 'PASS'
end program
