! A registered forward rule replaces the true derivative, scales with a non-unit seed and overwrites a stale tangent.
! more routes: ifx-O0
! routes: plugin-O0 plugin-O2 opt-O0 lto-O0 lto-O2
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0)
  type :: forward_rule
    procedure(stretch), pointer, nopass :: primal => stretch
    procedure(stretch_forward), pointer, nopass :: forward => stretch_forward
  end type
  type(forward_rule) :: r__enzyme_register_derivative_stretch
contains
  subroutine stretch(x, y)
    real(dp), intent(in) :: x
    real(dp), intent(out) :: y
    y = 3*x + 1
  end subroutine
  ! Deliberately the derivative of atan, so that use of the rule is visible.
  subroutine stretch_forward(x, dx, y, dy)
    real(dp), intent(in) :: x, dx
    real(dp), intent(out) :: y, dy
    call stretch(x, y)
    dy = dx/(1 + x*x)
  end subroutine
  subroutine model(x, y)
    real(dp), intent(in) :: x
    real(dp), intent(out) :: y
    real(dp) :: t
    t = x*x
    call stretch(t, y)
  end subroutine
end module

program main
  use enzyme, only: enzyme_fwddiff, enzyme_dup
  use kernel
  implicit none
  real(dp) :: x, dx, y, dy
  x = 1.2_dp; dx = -2.5_dp; y = 0; dy = 99
  call enzyme_fwddiff(model, enzyme_dup, x, dx, enzyme_dup, y, dy)
  call check('forward', [dy, y, dx], [-2.5_dp*2*x/(1 + x**4), 3*x*x + 1, -2.5_dp])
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
