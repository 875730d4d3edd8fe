! Molecular dynamics: a chain with bonds and a neighbour list by Verlet steps, differentiated in start and charges.
module polymer_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: gyration
  real(dp), parameter :: dt = 0.002_dp, stiffness = 200, bond = 1.1_dp, cutoff = 2.5_dp

contains

  ! Harmonic bonds, and Lennard-Jones and screened Coulomb forces that taper to zero at the cutoff.
  subroutine forces(n, pairs, first, neighbour, r, charge, f)
    integer, intent(in) :: n, pairs, first(n + 1), neighbour(pairs)
    real(dp), intent(in) :: r(3, n), charge(n)
    real(dp), intent(out) :: f(3, n)
    real(dp) :: d(3), r2, s6, distance, g
    integer :: i, j, k, p

    do i = 1, n
      do k = 1, 3
        f(k, i) = 0
      end do
    end do
    do i = 1, n - 1
      do p = first(i), first(i + 1) - 1
        j = neighbour(p)
        r2 = 0
        do k = 1, 3
          d(k) = r(k, i) - r(k, j)
          r2 = r2 + d(k)**2
        end do
        if (r2 > cutoff**2) cycle
        distance = sqrt(r2)
        if (j == i + 1) then
          g = stiffness*(bond - distance)/distance
        else
          s6 = 1/r2**3
          g = 24*s6*(2*s6 - 1)/r2 + charge(i)*charge(j)*exp(-distance)*(1 + distance)/(r2*distance)
          g = g*(1 - r2/cutoff**2)**2
        end if
        do k = 1, 3
          f(k, i) = f(k, i) + g*d(k)
          f(k, j) = f(k, j) - g*d(k)
        end do
      end do
    end do
  end subroutine forces

  subroutine gyration(n, pairs, nsteps, first, neighbour, start, charge, loss)
    integer, intent(in) :: n, pairs, nsteps, first(n + 1), neighbour(pairs)
    real(dp), intent(in) :: start(3, n), charge(n)
    real(dp), intent(out) :: loss
    real(dp) :: r(3, n), v(3, n), f(3, n), centre
    integer :: i, k, step

    do i = 1, n
      do k = 1, 3
        r(k, i) = start(k, i)
        v(k, i) = 0
      end do
    end do
    do step = 1, nsteps
      call forces(n, pairs, first, neighbour, r, charge, f)
      do i = 1, n
        do k = 1, 3
          v(k, i) = v(k, i) + dt*f(k, i)
          r(k, i) = r(k, i) + dt*v(k, i)
        end do
      end do
    end do
    loss = 0
    do k = 1, 3
      centre = 0
      do i = 1, n
        centre = centre + r(k, i)/n
      end do
      do i = 1, n
        loss = loss + (r(k, i) - centre)**2/n
      end do
    end do
  end subroutine gyration

end module polymer_model

include '../harness.f90'

module polymer_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use polymer_model, only: gyration
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: side, nsteps
  integer :: n, pairs
  integer, allocatable :: first(:), neighbour(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: i, j, row, layer

    sizes = '3 12'
    if (large) sizes = '10 80'
    read (sizes, *) side, nsteps
    n = side**3
    x0 = [uniform(3*n, -0.04_dp, 0.04_dp), uniform(n, -1.0_dp, 1.0_dp)]
    ! The chain snakes through a cube.
    do i = 0, n - 1
      row = i/side
      layer = row/side
      x0(3*i + 1) = x0(3*i + 1) + 1.1_dp*merge(mod(i, side), side - 1 - mod(i, side), mod(row, 2) == 0)
      x0(3*i + 2) = x0(3*i + 2) + 1.1_dp*merge(mod(row, side), side - 1 - mod(row, side), mod(layer, 2) == 0)
      x0(3*i + 3) = x0(3*i + 3) + 1.1_dp*layer
    end do
    allocate (first(n + 1), neighbour(100*n))
    pairs = 0
    do i = 1, n
      first(i) = pairs + 1
      do j = i + 1, n
        if (sum((x0(3*i - 2:3*i) - x0(3*j - 2:3*j))**2) > 2.8_dp**2) cycle
        pairs = pairs + 1
        neighbour(pairs) = j
      end do
    end do
    first(n + 1) = pairs + 1
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call gyration(n, pairs, nsteps, first, neighbour, x(:3*n), x(3*n + 1:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(gyration, enzyme_const, n, enzyme_const, pairs, enzyme_const, nsteps, enzyme_const, first, &
      enzyme_const, neighbour, enzyme_dup, x(:3*n), dx(:3*n), enzyme_dup, x(3*n + 1:), dx(3*n + 1:), &
      enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(gyration, enzyme_const, n, enzyme_const, pairs, enzyme_const, nsteps, enzyme_const, first, &
      enzyme_const, neighbour, enzyme_dup, x(:3*n), dx(:3*n), enzyme_dup, x(3*n + 1:), dx(3*n + 1:), &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module polymer_problem

program main
  use harness, only: benchmark
  use polymer_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
