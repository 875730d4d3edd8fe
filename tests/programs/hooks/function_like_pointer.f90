! A module function registered by an initialised procedure pointer keeps its value but takes the derivative of log1p.
! routes: plugin-O0 plugin-O2 opt-O0 lto-O0 lto-O2
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0)
  procedure(ramp), pointer, private :: reg__enzyme_function_like__log1p => ramp
contains
  function ramp(t) result(r)
    real(dp), value :: t
    real(dp) :: r
    r = 7*t - 2
  end function
  subroutine model(x, y)
    real(dp), intent(in) :: x
    real(dp), intent(out) :: y
    y = x*ramp(x*x)
  end subroutine
end module

program main
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_dup
  use kernel
  implicit none
  real(dp) :: x, dx, y, dy, want
  x = 1.5_dp
  want = (7*x*x - 2) + x*2*x/(1 + x*x)
  dx = 0; y = 0; dy = 1
  call enzyme_autodiff(model, enzyme_dup, x, dx, enzyme_dup, y, dy)
  call check('reverse', [dx, y], [want, x*(7*x*x - 2)])
  dx = -2; y = 0; dy = 0
  call enzyme_fwddiff(model, enzyme_dup, x, dx, enzyme_dup, y, dy)
  call check('forward', [dy, y], [-2*want, x*(7*x*x - 2)])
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
