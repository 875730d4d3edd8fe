! Softened gravitational N-body leapfrog steps, differentiated in masses, positions and velocities.
module nbody_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: nbody
  real(dp), parameter :: softening = 0.01_dp

contains

  subroutine accelerations(n, mass, pos, acc)
    integer, intent(in) :: n
    real(dp), intent(in) :: mass(n), pos(3, n)
    real(dp), intent(out) :: acc(3, n)
    real(dp) :: rx, ry, rz, r2, f, ax, ay, az
    integer :: i, j

    do i = 1, n
      ax = 0
      ay = 0
      az = 0
      do j = 1, n
        if (j == i) cycle
        rx = pos(1, j) - pos(1, i)
        ry = pos(2, j) - pos(2, i)
        rz = pos(3, j) - pos(3, i)
        r2 = rx*rx + ry*ry + rz*rz + softening
        f = mass(j)/(r2*sqrt(r2))
        ax = ax + f*rx
        ay = ay + f*ry
        az = az + f*rz
      end do
      acc(1, i) = ax
      acc(2, i) = ay
      acc(3, i) = az
    end do
  end subroutine accelerations

  ! Advances pos and vel in place by drift-kick-drift steps and measures the distance to goal.
  subroutine nbody(n, nsteps, dt, mass, pos, vel, goal, loss)
    integer, intent(in) :: n, nsteps
    real(dp), intent(in) :: dt, mass(n), goal(3, n)
    real(dp), intent(inout) :: pos(3, n), vel(3, n)
    real(dp), intent(out) :: loss
    real(dp) :: acc(3, n)
    integer :: i, k, step

    do step = 1, nsteps
      do i = 1, n
        do k = 1, 3
          pos(k, i) = pos(k, i) + 0.5_dp*dt*vel(k, i)
        end do
      end do
      call accelerations(n, mass, pos, acc)
      do i = 1, n
        do k = 1, 3
          vel(k, i) = vel(k, i) + dt*acc(k, i)
          pos(k, i) = pos(k, i) + 0.5_dp*dt*vel(k, i)
        end do
      end do
    end do

    loss = 0
    do i = 1, n
      do k = 1, 3
        loss = loss + 0.5_dp*(pos(k, i) - goal(k, i))**2
      end do
    end do
  end subroutine nbody

end module nbody_model

include '../harness.f90'

module nbody_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use nbody_model, only: nbody
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: n, nsteps
  real(dp) :: dt = 0.1_dp
  real(dp), allocatable :: goal(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    ! The sizes are parsed at run time to keep them from being constants.
    sizes = '56 4'
    if (large) sizes = '1200 5'
    read (sizes, *) n, nsteps
    allocate (x0(7*n))
    x0(:n) = uniform(n, 0.5_dp/n, 1.5_dp/n)
    x0(n + 1:4*n) = uniform(3*n, -1.0_dp, 1.0_dp)
    x0(4*n + 1:) = uniform(3*n, -0.3_dp, 0.3_dp)
    goal = uniform(3*n, -1.0_dp, 1.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
    dir(:n) = dir(:n)/n
  end subroutine setup

  subroutine run_primal()
    call nbody(n, nsteps, dt, x(:n), x(n + 1:4*n), x(4*n + 1:), goal, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(nbody, enzyme_const, n, enzyme_const, nsteps, enzyme_const, dt, &
      enzyme_dup, x(:n), dx(:n), enzyme_dup, x(n + 1:4*n), dx(n + 1:4*n), &
      enzyme_dup, x(4*n + 1:), dx(4*n + 1:), enzyme_const, goal, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(nbody, enzyme_const, n, enzyme_const, nsteps, enzyme_const, dt, &
      enzyme_dup, x(:n), dx(:n), enzyme_dup, x(n + 1:4*n), dx(n + 1:4*n), &
      enzyme_dup, x(4*n + 1:), dx(4*n + 1:), enzyme_const, goal, enzyme_dup, loss, dloss)
  end subroutine run_forward

#ifdef LANES
  subroutine run_lanes()
    use enzyme, only: enzyme_width, enzyme_dupv
    use harness, only: width, dxs, dlosses, x_stride, scalar_stride

    call enzyme_fwddiff(nbody, enzyme_width, width, enzyme_const, n, enzyme_const, nsteps, &
      enzyme_const, dt, enzyme_dupv, x_stride, x(:n), dxs(1, 1), &
      enzyme_dupv, x_stride, x(n + 1:4*n), dxs(n + 1, 1), &
      enzyme_dupv, x_stride, x(4*n + 1:), dxs(4*n + 1, 1), enzyme_const, goal, &
      enzyme_dupv, scalar_stride, loss, dlosses)
  end subroutine run_lanes
#endif

end module nbody_problem

program main
  use harness, only: benchmark, benchmark_lanes
  use nbody_problem
  implicit none

#ifdef LANES
  call benchmark_lanes(setup, run_forward, run_lanes)
#else
  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-5_dp)
#endif
end program main
