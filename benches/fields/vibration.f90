! Structural dynamics: natural frequencies of chains of masses by Jacobi rotations, differentiated in the springs.
module vibration_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: frequency_misfit

contains

  ! Cyclic sweeps, which leave the eigenvalues on the diagonal.
  subroutine diagonalise(n, a)
    integer, intent(in) :: n
    real(dp), intent(inout) :: a(n, n)
    real(dp) :: off, theta, t, c, s, u, v
    integer :: sweep, p, q, k

    do sweep = 1, 30
      off = 0
      do q = 2, n
        do p = 1, q - 1
          off = off + a(p, q)**2
        end do
      end do
      if (off < 1.0e-20_dp) exit
      do p = 1, n - 1
        do q = p + 1, n
          if (abs(a(p, q)) < 1.0e-14_dp) cycle
          theta = (a(q, q) - a(p, p))/(2*a(p, q))
          t = 1/(abs(theta) + sqrt(theta**2 + 1))
          if (theta < 0) t = -t
          c = 1/sqrt(t**2 + 1)
          s = t*c
          do k = 1, n
            u = a(k, p)
            v = a(k, q)
            a(k, p) = c*u - s*v
            a(k, q) = s*u + c*v
          end do
          do k = 1, n
            u = a(p, k)
            v = a(q, k)
            a(p, k) = c*u - s*v
            a(q, k) = s*u + c*v
          end do
        end do
      end do
    end do
  end subroutine diagonalise

  ! Penalises the modes that lie near the forcing frequency.
  subroutine frequency_misfit(n, designs, mass, spring, loss)
    integer, intent(in) :: n, designs
    real(dp), intent(in) :: mass(n), spring(n + 1, designs)
    real(dp), intent(out) :: loss
    real(dp) :: a(n, n)
    integer :: design, i, j

    loss = 0
    do design = 1, designs
      do j = 1, n
        do i = 1, n
          a(i, j) = 0
        end do
        a(j, j) = (spring(j, design) + spring(j + 1, design))/mass(j)
      end do
      do j = 2, n
        a(j - 1, j) = -spring(j, design)/sqrt(mass(j - 1)*mass(j))
        a(j, j - 1) = a(j - 1, j)
      end do
      call diagonalise(n, a)
      do i = 1, n
        loss = loss + 1/(0.05_dp + (sqrt(a(i, i)) - 1.2_dp)**2)
      end do
    end do
  end subroutine frequency_misfit

end module vibration_model

include '../harness.f90'

module vibration_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use vibration_model, only: frequency_misfit
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: n, designs
  real(dp), allocatable :: mass(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '10 6'
    if (large) sizes = '48 39'
    read (sizes, *) n, designs
    mass = uniform(n, 0.7_dp, 1.3_dp)
    x0 = uniform((n + 1)*designs, 0.5_dp, 2.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call frequency_misfit(n, designs, mass, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(frequency_misfit, enzyme_const, n, enzyme_const, designs, enzyme_const, mass, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(frequency_misfit, enzyme_const, n, enzyme_const, designs, enzyme_const, mass, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module vibration_problem

program main
  use harness, only: benchmark
  use vibration_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
