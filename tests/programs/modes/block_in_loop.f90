! A Hessian-vector product, where the inner gradient's tape grows inside a block that restores the stack.
module kernels
  use enzyme
contains
  subroutine decay(steps, u, rate)
    integer :: steps, step, i, j
    real(8) :: u(8, 4), rate
    do step = 1, steps
      block
        real(8) :: next(8, 4)
        do j = 1, 4
          do i = 1, 8
            next(i, j) = u(i, j)/(1 + rate**2)
          end do
        end do
        u = next
      end block
    end do
  end subroutine

  subroutine gradient(steps, u, du, rate, slope)
    integer :: steps
    real(8) :: u(8, 4), du(8, 4), rate, slope
    call enzyme_autodiff(decay, enzyme_const, steps, u, du, rate, slope)
  end subroutine
end module

program block_in_loop
  use kernels
  real(8), dimension(8, 4) :: u = 1, du = 1, eu = 0, edu = 0
  real(8) :: rate = 1, slope = 0, erate = 1, curvature = 0
  call enzyme_fwddiff(gradient, enzyme_const, 2, u, eu, du, edu, rate, erate, slope, curvature)
  ! The sum is 32/(1 + rate**2)**2.
  if (abs(slope + 16) > 1d-12 .or. abs(curvature - 32) > 1d-12) error stop 'derivatives'
  print '(a)', 'PASS'
end program
