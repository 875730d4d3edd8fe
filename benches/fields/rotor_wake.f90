! Aerodynamics: the swirl that helical vortex filaments induce, differentiated in their shape and strength.
module rotor_wake_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: inflow_misfit
  real(dp), parameter :: pi = acos(-1.0_dp), core = 0.05_dp

contains

  ! Adds the Biot-Savart velocity at p of the straight segment from a to b.
  subroutine add_segment(a, b, p, strength, v)
    real(dp), intent(in) :: a(3), b(3), p(3), strength
    real(dp), intent(inout) :: v(3)
    real(dp) :: r1(3), r2(3), cross(3), n1, n2, along, length2, factor
    integer :: k

    do k = 1, 3
      r1(k) = p(k) - a(k)
      r2(k) = p(k) - b(k)
    end do
    cross(1) = r1(2)*r2(3) - r1(3)*r2(2)
    cross(2) = r1(3)*r2(1) - r1(1)*r2(3)
    cross(3) = r1(1)*r2(2) - r1(2)*r2(1)
    n1 = sqrt(r1(1)**2 + r1(2)**2 + r1(3)**2)
    n2 = sqrt(r2(1)**2 + r2(2)**2 + r2(3)**2)
    if (n1 < 1.0e-8_dp .or. n2 < 1.0e-8_dp) return
    along = 0
    length2 = 0
    do k = 1, 3
      along = along + (b(k) - a(k))*(r1(k)/n1 - r2(k)/n2)
      length2 = length2 + (b(k) - a(k))**2
    end do
    factor = strength*along/(4*pi*(cross(1)**2 + cross(2)**2 + cross(3)**2 + core**2*length2))
    do k = 1, 3
      v(k) = v(k) + factor*cross(k)
    end do
  end subroutine add_segment

  subroutine inflow_misfit(m, blades, probes, points, wake, strength, loss)
    integer, intent(in) :: m, blades, probes
    real(dp), intent(in) :: points(3, probes), wake(3, m, blades), strength(blades)
    real(dp), intent(out) :: loss
    real(dp) :: v(3)
    integer :: i, j, b

    loss = 0
    do i = 1, probes
      v(1) = 0
      v(2) = 0
      v(3) = 0
      do b = 1, blades
        do j = 1, m - 1
          call add_segment(wake(1, j, b), wake(1, j + 1, b), points(1, i), strength(b), v)
        end do
      end do
      loss = loss + v(1)**2 + v(2)**2 + (v(3) + 1)**2
    end do
  end subroutine inflow_misfit

end module rotor_wake_model

include '../harness.f90'

module rotor_wake_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use rotor_wake_model, only: inflow_misfit
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: m, blades, probes
  real(dp), allocatable :: points(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: j, b

    sizes = '40 3 40'
    if (large) sizes = '300 4 2100'
    read (sizes, *) m, blades, probes
    points = uniform(3*probes, -1.2_dp, 1.2_dp)
    x0 = [((cos(0.2_dp*j + 6.283_dp*b/blades), sin(0.2_dp*j + 6.283_dp*b/blades), -0.02_dp*j, j=1, m), b=1, blades)]
    x0 = [x0, uniform(blades, 0.1_dp, 0.2_dp)]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call inflow_misfit(m, blades, probes, points, x(:3*m*blades), x(3*m*blades + 1:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(inflow_misfit, enzyme_const, m, enzyme_const, blades, enzyme_const, probes, &
      enzyme_const, points, enzyme_dup, x(:3*m*blades), dx(:3*m*blades), &
      enzyme_dup, x(3*m*blades + 1:), dx(3*m*blades + 1:), enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(inflow_misfit, enzyme_const, m, enzyme_const, blades, enzyme_const, probes, &
      enzyme_const, points, enzyme_dup, x(:3*m*blades), dx(:3*m*blades), &
      enzyme_dup, x(3*m*blades + 1:), dx(3*m*blades + 1:), enzyme_dup, loss, dloss)
  end subroutine run_forward

end module rotor_wake_problem

program main
  use harness, only: benchmark
  use rotor_wake_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
