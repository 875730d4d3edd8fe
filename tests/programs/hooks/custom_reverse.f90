! A registered reverse rule replaces the true derivative, also when two calls overwrite the same output.
! more routes: ifx-O0
! routes: plugin-O0 plugin-O2 opt-O0 lto-O0 lto-O2
module rule
  implicit none
  integer, parameter :: dp = kind(1d0)
  type :: reverse_rule
    procedure(stretch), pointer, nopass :: primal => stretch
    procedure(stretch_augmented), pointer, nopass :: augmented => stretch_augmented
    procedure(stretch_reverse), pointer, nopass :: reverse => stretch_reverse
  end type
  type(reverse_rule) :: r__enzyme_register_gradient_stretch
contains
  subroutine stretch(x, y)
    real(dp), intent(in) :: x
    real(dp), intent(out) :: y
    y = 3*x + 1
  end subroutine
  subroutine stretch_augmented(x, dx, y, dy)
    real(dp), intent(in) :: x
    real(dp), intent(inout) :: dx, dy
    real(dp), intent(out) :: y
    call stretch(x, y)
  end subroutine
  ! Deliberately the derivative of atan, so that use of the rule is visible.
  subroutine stretch_reverse(x, dx, y, dy)
    real(dp), intent(in) :: x, y
    real(dp), intent(inout) :: dx, dy
    dx = dx + dy/(1 + x*x)
    dy = 0
  end subroutine
  real(dp) function once(x)
    real(dp), intent(in) :: x
    real(dp) :: y
    call stretch(x, y)
    once = y*y
  end function
  real(dp) function twice(a, b)
    real(dp), intent(in) :: a, b
    real(dp) :: y, first
    call stretch(a, y)
    first = y
    call stretch(b, y)
    twice = first*y
  end function
  subroutine discard(a, b, y)
    real(dp), intent(in) :: a, b
    real(dp), intent(out) :: y
    call stretch(a, y)
    call stretch(b, y)
  end subroutine
end module

program main
  use enzyme, only: enzyme_autodiff, enzyme_dup
  use rule, only: dp, once, twice, discard
  implicit none
  real(dp) :: a, da, b, db, y, dy
  a = 0.5_dp; b = 2; da = 10
  call enzyme_autodiff(once, a, da)
  call check('one call, accumulated', [da], [10 + 2*(3*a + 1)/(1 + a*a)])
  da = 0; db = 0
  call enzyme_autodiff(twice, a, da, b, db)
  call check('both results used', [da, db], [(3*b + 1)/(1 + a*a), (3*a + 1)/(1 + b*b)])
  da = 0; db = 0; y = 0; dy = 4
  call enzyme_autodiff(discard, enzyme_dup, a, da, enzyme_dup, b, db, enzyme_dup, y, dy)
  call check('first result overwritten', [da, db, y, dy], [0.0_dp, 4/(1 + b*b), 3*b + 1, 0.0_dp])
  print '(a)', 'PASS'
contains
  subroutine check(what, got, want)
    character(*), intent(in) :: what
    real(dp), intent(in) :: got(:), want(:)
    if (all(abs(got - want) <= 1e-12_dp*(1 + abs(want)))) return
    print *, 'FAIL ', what, ': got', got, 'expected', want
    error stop 1
  end subroutine
end program
