! Times the gradient of a tiny function, through the hook and by hand, in seconds per call.
! The arguments are those of a kernel: small|large [check].
module kinetics
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff
  implicit none

contains

  ! A saturating rate of reaction.
  real(dp) function rate(x, y)
    real(dp), intent(in) :: x, y

    rate = x*x*y/(1 + x*y)
  end function rate

  real(dp) function by_hook(calls, step)
    integer, intent(in) :: calls
    real(dp), intent(in) :: step
    real(dp) :: x, y, dx, dy
    integer :: i

    dx = 0
    dy = 0
    do i = 1, calls
      x = i*step
      y = 2 - x
      call enzyme_autodiff(rate, x, dx, y, dy)
    end do
    by_hook = dx + 2*dy
  end function by_hook

  real(dp) function by_hand(calls, step)
    integer, intent(in) :: calls
    real(dp), intent(in) :: step
    real(dp) :: x, y, dx, dy, inverse, value
    integer :: i

    dx = 0
    dy = 0
    do i = 1, calls
      x = i*step
      y = 2 - x
      inverse = 1/(1 + x*y)
      value = x*x*y*inverse
      dx = dx + (2*x - value)*y*inverse
      dy = dy + (x - value)*x*inverse
    end do
    by_hand = dx + 2*dy
  end function by_hand

end module kinetics

program main
  use kinetics
  implicit none
  character(len=16) :: size_name
  ! Volatile, so that the work stays between the readings of the clock.
  real(dp), volatile :: step, expected, total
  real(dp) :: start, middle, finish
  integer :: calls

  call get_command_argument(1, size_name)
  calls = merge(100000000, 1000000, size_name == 'large')
  step = 1.0_dp/calls
  call cpu_time(start)
  expected = by_hand(calls, step)
  call cpu_time(middle)
  total = by_hook(calls, step)
  call cpu_time(finish)
  if (.not. (abs(total - expected) < 1.0e-10_dp*abs(expected))) error stop 'the gradients differ'
  if (command_argument_count() > 1) then
    print '(a)', 'PASS'
  else
    print '(2(a,es11.5))', 'hook_s=', (finish - middle)/calls, ' hand_s=', (middle - start)/calls
  end if
end program main
