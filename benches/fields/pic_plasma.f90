! Plasma physics: electrostatic particle-in-cell steps on a periodic square, differentiated in the particles' start.
module pic_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: field_energy

contains

  ! The nodes on either side of a coordinate, and its distance from the first.
  subroutine locate(ng, position, low, high, fraction)
    integer, intent(in) :: ng
    real(dp), intent(in) :: position
    integer, intent(out) :: low, high
    real(dp), intent(out) :: fraction

    low = floor(position)
    fraction = position - low
    low = modulo(low, ng)
    high = low + 1
    if (high == ng) high = 0
  end subroutine locate

  subroutine deposit(np, ng, px, py, rho)
    integer, intent(in) :: np, ng
    real(dp), intent(in) :: px(np), py(np)
    real(dp), intent(out) :: rho(0:ng - 1, 0:ng - 1)
    real(dp) :: charge, fx, fy
    integer :: p, i0, i1, j0, j1

    charge = -real(ng*ng, dp)/np
    rho = 1
    do p = 1, np
      call locate(ng, px(p), i0, i1, fx)
      call locate(ng, py(p), j0, j1, fy)
      rho(i0, j0) = rho(i0, j0) + charge*(1 - fx)*(1 - fy)
      rho(i1, j0) = rho(i1, j0) + charge*fx*(1 - fy)
      rho(i0, j1) = rho(i0, j1) + charge*(1 - fx)*fy
      rho(i1, j1) = rho(i1, j1) + charge*fx*fy
    end do
  end subroutine deposit

  ! A few Gauss-Seidel sweeps from the last step's potential, then its slope.
  subroutine solve_field(ng, rho, phi, ex, ey)
    integer, intent(in) :: ng
    real(dp), intent(in) :: rho(0:ng - 1, 0:ng - 1)
    real(dp), intent(inout) :: phi(-1:ng, -1:ng)
    real(dp), intent(out) :: ex(0:ng - 1, 0:ng - 1), ey(0:ng - 1, 0:ng - 1)
    integer :: sweep, i, j

    do sweep = 1, 4
      do j = 0, ng - 1
        do i = 0, ng - 1
          phi(i, j) = 0.25_dp*(phi(i - 1, j) + phi(i + 1, j) + phi(i, j - 1) + phi(i, j + 1) + rho(i, j))
        end do
      end do
      do i = 0, ng - 1
        phi(-1, i) = phi(ng - 1, i)
        phi(ng, i) = phi(0, i)
        phi(i, -1) = phi(i, ng - 1)
        phi(i, ng) = phi(i, 0)
      end do
    end do
    do j = 0, ng - 1
      do i = 0, ng - 1
        ex(i, j) = 0.5_dp*(phi(i - 1, j) - phi(i + 1, j))
        ey(i, j) = 0.5_dp*(phi(i, j - 1) - phi(i, j + 1))
      end do
    end do
  end subroutine solve_field

  subroutine push(np, ng, dt, ex, ey, px, py, vx, vy)
    integer, intent(in) :: np, ng
    real(dp), intent(in) :: dt, ex(0:ng - 1, 0:ng - 1), ey(0:ng - 1, 0:ng - 1)
    real(dp), intent(inout) :: px(np), py(np), vx(np), vy(np)
    real(dp) :: fx, fy
    integer :: p, i0, i1, j0, j1

    do p = 1, np
      call locate(ng, px(p), i0, i1, fx)
      call locate(ng, py(p), j0, j1, fy)
      vx(p) = vx(p) - dt*((1 - fy)*((1 - fx)*ex(i0, j0) + fx*ex(i1, j0)) + fy*((1 - fx)*ex(i0, j1) + fx*ex(i1, j1)))
      vy(p) = vy(p) - dt*((1 - fy)*((1 - fx)*ey(i0, j0) + fx*ey(i1, j0)) + fy*((1 - fx)*ey(i0, j1) + fx*ey(i1, j1)))
      px(p) = px(p) + dt*vx(p)
      py(p) = py(p) + dt*vy(p)
    end do
  end subroutine push

  ! The columns of particles are x, y and the two velocities. The loss is the field's energy, summed over the steps.
  subroutine field_energy(np, ng, nsteps, dt, particles, loss)
    integer, intent(in) :: np, ng, nsteps
    real(dp), intent(in) :: dt
    real(dp), intent(inout) :: particles(np, 4)
    real(dp), intent(out) :: loss
    real(dp) :: rho(ng, ng), phi(ng + 2, ng + 2), ex(ng, ng), ey(ng, ng)
    integer :: step

    phi = 0
    loss = 0
    do step = 1, nsteps
      call deposit(np, ng, particles(1, 1), particles(1, 2), rho)
      call solve_field(ng, rho, phi, ex, ey)
      call push(np, ng, dt, ex, ey, particles(1, 1), particles(1, 2), particles(1, 3), particles(1, 4))
      loss = loss + 0.5_dp*sum(ex**2 + ey**2)
    end do
  end subroutine field_energy

end module pic_model

include '../harness.f90'

module pic_plasma_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use pic_model, only: field_energy
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: np, ng, nsteps
  real(dp) :: dt = 0.1_dp

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '1000 12 6'
    if (large) sizes = '50000 64 22'
    read (sizes, *) np, ng, nsteps
    x0 = [uniform(2*np, 0.0_dp, real(ng, dp)), uniform(2*np, -1.0_dp, 1.0_dp)]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call field_energy(np, ng, nsteps, dt, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(field_energy, enzyme_const, np, enzyme_const, ng, enzyme_const, nsteps, &
      enzyme_const, dt, enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(field_energy, enzyme_const, np, enzyme_const, ng, enzyme_const, nsteps, &
      enzyme_const, dt, enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module pic_plasma_problem

program main
  use harness, only: benchmark
  use pic_plasma_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-8_dp)
end program main
