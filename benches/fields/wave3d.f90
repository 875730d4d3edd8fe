! Seismic inversion: the misfit at the surface of a 3D acoustic wave, differentiated in the wave speed of each cell.
module wave3d_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: misfit

contains

  ! One leapfrog step, fourth order in space. The new field replaces the one before u.
  subroutine advance(nx, ny, nz, courant2, u, other)
    integer, intent(in) :: nx, ny, nz
    real(dp), intent(in) :: courant2(nx, ny, nz), u(nx, ny, nz)
    real(dp), intent(inout) :: other(nx, ny, nz)
    real(dp), parameter :: c0 = -7.5_dp, c1 = 4.0_dp/3, c2 = -1.0_dp/12
    real(dp) :: laplacian
    integer :: i, j, k

    do k = 3, nz - 2
      do j = 3, ny - 2
        do i = 3, nx - 2
          laplacian = c0*u(i, j, k) &
            + c1*(u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) &
            + u(i, j, k - 1) + u(i, j, k + 1)) &
            + c2*(u(i - 2, j, k) + u(i + 2, j, k) + u(i, j - 2, k) + u(i, j + 2, k) &
            + u(i, j, k - 2) + u(i, j, k + 2))
          other(i, j, k) = 2*u(i, j, k) - other(i, j, k) + courant2(i, j, k)*laplacian
        end do
      end do
    end do
  end subroutine advance

  subroutine misfit(nx, ny, nz, nsteps, dt, speed, wavelet, observed, loss)
    integer, intent(in) :: nx, ny, nz, nsteps
    real(dp), intent(in) :: dt, speed(nx, ny, nz), wavelet(nsteps), observed(nx, nsteps)
    real(dp), intent(out) :: loss
    real(dp), allocatable :: courant2(:, :, :), u(:, :, :, :)
    integer :: i, step, now, next

    allocate (courant2(nx, ny, nz), u(nx, ny, nz, 2))
    courant2(:, :, :) = (speed*dt)**2
    u = 0
    loss = 0
    now = 1
    do step = 1, nsteps
      next = 3 - now
      call advance(nx, ny, nz, courant2, u(1, 1, 1, now), u(1, 1, 1, next))
      u(nx/2, ny/2, 5, next) = u(nx/2, ny/2, 5, next) + wavelet(step)
      do i = 3, nx - 2
        loss = loss + 0.5_dp*(u(i, ny/2, 3, next) - observed(i, step))**2
      end do
      now = next
    end do
    deallocate (courant2, u)
  end subroutine misfit

end module wave3d_model

include '../harness.f90'

module wave3d_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use wave3d_model, only: misfit
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: nx, ny, nz, nsteps
  real(dp) :: dt = 0.2_dp
  real(dp), allocatable :: wavelet(:), observed(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: step

    sizes = '18 16 14 16'
    if (large) sizes = '68 60 52 70'
    read (sizes, *) nx, ny, nz, nsteps
    x0 = uniform(nx*ny*nz, 1.5_dp, 2.0_dp)
    wavelet = [(sin(0.4_dp*step)*exp(-0.05_dp*step), step=1, nsteps)]
    observed = uniform(nx*nsteps, -0.01_dp, 0.01_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call misfit(nx, ny, nz, nsteps, dt, x, wavelet, observed, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(misfit, enzyme_const, nx, enzyme_const, ny, enzyme_const, nz, &
      enzyme_const, nsteps, enzyme_const, dt, enzyme_dup, x, dx, enzyme_const, wavelet, &
      enzyme_const, observed, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(misfit, enzyme_const, nx, enzyme_const, ny, enzyme_const, nz, &
      enzyme_const, nsteps, enzyme_const, dt, enzyme_dup, x, dx, enzyme_const, wavelet, &
      enzyme_const, observed, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module wave3d_problem

program main
  use harness, only: benchmark
  use wave3d_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-5_dp)
end program main
