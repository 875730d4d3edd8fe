! An internal function registered by a call to enzyme_function_like keeps its value but takes the derivative of sin.
! routes: plugin-O0 plugin-O2 opt-O0 lto-O0 lto-O2
module math_names
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
  integer(c_int), bind(C, name="enzyme_math_sin") :: enzyme_sin
end module

program main
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_dup, enzyme_function_like
  use math_names, only: enzyme_sin
  implicit none
  integer, parameter :: dp = kind(1d0)
  real(dp) :: x, dx, y, dy, want
  call enzyme_function_like(ramp, enzyme_sin)
  x = 0.8_dp
  want = (5*x + 1) + x*cos(x)
  dx = 0; y = 0; dy = 1
  call enzyme_autodiff(model, enzyme_dup, x, dx, enzyme_dup, y, dy)
  call check('reverse', [dx, y], [want, x*(5*x + 1)])
  dx = 3; y = 0; dy = 0
  call enzyme_fwddiff(model, enzyme_dup, x, dx, enzyme_dup, y, dy)
  call check('forward', [dy, y], [3*want, x*(5*x + 1)])
  print '(a)', 'PASS'
contains
  real(dp) function ramp(t)
    real(dp), value :: t
    ramp = 5*t + 1
  end function
  subroutine model(t, r)
    real(dp), intent(in) :: t
    real(dp), intent(out) :: r
    r = t*ramp(t)
  end subroutine
  subroutine check(what, got, want)
    character(*), intent(in) :: what
    real(dp), intent(in) :: got(:), want(:)
    if (all(abs(got - want) <= 1e-12_dp*(1 + abs(want)))) return
    print *, 'FAIL ', what, ': got', got, 'expected', want
    error stop 1
  end subroutine
end program
