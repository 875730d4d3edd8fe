! The heat2d kernel over so many steps that its states would take 13 GB, against a short run whose tape fits.
! The arguments are those of a kernel: small|large [check].
include '../harness.f90'

module diffusion
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

contains

  subroutine heat2d(nx, ny, steps, kappa, u, div, loss)
    integer, intent(in) :: nx, ny, steps
    real(dp), intent(in) :: kappa(nx, ny)
    real(dp), intent(inout) :: u(nx, ny), div(nx, ny), loss
    real(dp) :: east, west, north, south
    integer :: i, j, step

    do step = 1, steps
      do j = 2, ny - 1
        do i = 2, nx - 1
          east = 0.5_dp*(kappa(i, j) + kappa(i + 1, j))*(u(i + 1, j) - u(i, j))
          west = 0.5_dp*(kappa(i, j) + kappa(i - 1, j))*(u(i, j) - u(i - 1, j))
          north = 0.5_dp*(kappa(i, j) + kappa(i, j + 1))*(u(i, j + 1) - u(i, j))
          south = 0.5_dp*(kappa(i, j) + kappa(i, j - 1))*(u(i, j) - u(i, j - 1))
          div(i, j) = east - west + north - south
        end do
      end do
      do j = 2, ny - 1
        do i = 2, nx - 1
          u(i, j) = u(i, j) + 0.15_dp*div(i, j)
        end do
      end do
    end do
    loss = sum(u**2)
  end subroutine heat2d

end module diffusion

program main
  use diffusion
  use harness, only: peak_kib
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_budget, enzyme_const
  implicit none
  character(len=16) :: size_name
  real(dp), dimension(:), allocatable :: kappa, dkappa, u, du, div, ddiv
  real(dp) :: loss, dloss, long_s, short_s, projected
  integer :: nx, ny, steps, budget, peak, i
  logical :: is_large

  call get_command_argument(1, size_name)
  is_large = size_name == 'large'
  nx = merge(300, 42, is_large)
  ny = merge(280, 38, is_large)
  steps = merge(20000, 500, is_large)
  budget = merge(400, 1, is_large)
  kappa = [(1 + 0.5_dp*sin(0.7_dp*i), i = 1, nx*ny)]
  allocate (dkappa, du, div, ddiv, mold=kappa)

  long_s = seconds_per_step(steps, budget)
  peak = peak_kib()
  projected = dot_product(dkappa, cos(9*kappa))
  call reset()
  dkappa = cos(9*kappa)
  call enzyme_fwddiff(heat2d, enzyme_const, nx, enzyme_const, ny, enzyme_const, steps, kappa, dkappa, u, du, div, ddiv, &
    loss, dloss)
  if (.not. (abs(projected - dloss) < 1.0e-8_dp*abs(dloss))) error stop 'the gradient and the tangent differ'
  short_s = minval([(seconds_per_step(200, huge(budget)), i = 1, 5)])
  if (command_argument_count() > 1) then
    print '(a)', 'PASS'
  else
    print '(2(a,es11.5),a,i0)', 'long_s=', long_s, ' short_s=', short_s, ' peak_kib=', peak
  end if

contains

  subroutine reset()
    integer :: cell
    u = [(0.5_dp + 0.5_dp*cos(1.3_dp*cell), cell = 1, nx*ny)]
    div = 0; dkappa = 0; du = 0; ddiv = 0; dloss = 1
  end subroutine reset

  real(dp) function seconds_per_step(count, mebibytes)
    integer, intent(in) :: count, mebibytes
    real(dp) :: start, finish
    call reset()
    call cpu_time(start)
    call enzyme_autodiff(heat2d, enzyme_budget, mebibytes, enzyme_const, nx, enzyme_const, ny, enzyme_const, count, &
      kappa, dkappa, u, du, div, ddiv, loss, dloss)
    call cpu_time(finish)
    seconds_per_step = (finish - start)/count
  end function seconds_per_step

end program main
