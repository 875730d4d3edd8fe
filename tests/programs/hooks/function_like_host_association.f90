! An internal function that reads a passive variable of its host can be registered as log1p by enzyme_function_like.
! routes: plugin-O0 plugin-O2 opt-O0 lto-O0 lto-O2
module kernel
  use, intrinsic :: iso_c_binding, only: c_int
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_dup, enzyme_function_like
  implicit none
  integer, parameter :: dp = kind(1d0)
  integer(c_int), bind(C, name="enzyme_math_log1p") :: enzyme_log1p
contains
  subroutine run(gain)
    real(dp), intent(in) :: gain
    real(dp) :: x, dx, y, dy, want
    call enzyme_function_like(amplify, enzyme_log1p)
    x = 1.5_dp
    want = gain*x + x/(1 + x)
    dx = 0; y = 0; dy = 1
    call enzyme_autodiff(model, enzyme_dup, x, dx, enzyme_dup, y, dy)
    call check('reverse', [dx, y], [want, gain*x*x])
    dx = 3; y = 0; dy = 0
    call enzyme_fwddiff(model, enzyme_dup, x, dx, enzyme_dup, y, dy)
    call check('forward', [dy, y], [3*want, gain*x*x])
  contains
    real(dp) function amplify(t)
      real(dp), value :: t
      amplify = gain*t
    end function
    subroutine model(t, r)
      real(dp), intent(in) :: t
      real(dp), intent(out) :: r
      r = t*amplify(t)
    end subroutine
  end subroutine
  subroutine check(what, got, want)
    character(*), intent(in) :: what
    real(dp), intent(in) :: got(:), want(:)
    if (all(abs(got - want) <= 1e-12_dp*(1 + abs(want)))) return
    print *, 'FAIL ', what, ': got', got, 'expected', want
    error stop 1
  end subroutine
end module

program main
  use kernel, only: dp, run
  implicit none
  call run(4.0_dp)
  call run(-2.5_dp)
  print '(a)', 'PASS'
end program
