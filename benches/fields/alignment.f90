! Bioinformatics: the log weight of all alignments of a sequence to a profile, differentiated in the profile.
module alignment_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: log_partition

contains

  ! Each row of the three tables is scaled to sum to one, and the logarithms of the scales add up to the result.
  subroutine log_partition(columns, length, residues, odds, gap_open, gap_extend, total)
    integer, intent(in) :: columns, length, residues(length)
    real(dp), intent(in) :: odds(20, columns), gap_open(columns), gap_extend(columns)
    real(dp), intent(out) :: total
    real(dp) :: matched(0:columns), inserted(0:columns), deleted(0:columns), diagonal, above, row_sum
    integer :: i, j

    do j = 0, columns
      matched(j) = 1
      inserted(j) = 0
      deleted(j) = 0
    end do
    total = 0
    do i = 1, length
      diagonal = matched(columns) + inserted(columns) + deleted(columns)
      row_sum = 0
      do j = 1, columns
        above = matched(j) + inserted(j) + deleted(j)
        inserted(j) = gap_open(j)*matched(j) + gap_extend(j)*inserted(j)
        matched(j) = odds(residues(i), j)*diagonal
        deleted(j) = gap_open(j)*matched(j - 1) + gap_extend(j)*deleted(j - 1)
        diagonal = above
        row_sum = row_sum + matched(j) + inserted(j) + deleted(j)
      end do
      do j = 0, columns
        matched(j) = matched(j)/row_sum
        inserted(j) = inserted(j)/row_sum
        deleted(j) = deleted(j)/row_sum
      end do
      matched(0) = 0
      total = total + log(row_sum)
    end do
  end subroutine log_partition

end module alignment_model

include '../harness.f90'

module alignment_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use alignment_model, only: log_partition
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: columns, length
  integer, allocatable :: residues(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '60 200'
    if (large) sizes = '400 18000'
    read (sizes, *) columns, length
    residues = 1 + int(uniform(length, 0.0_dp, 20.0_dp))
    x0 = [uniform(20*columns, 0.3_dp, 2.0_dp), uniform(columns, 0.05_dp, 0.15_dp), uniform(columns, 0.3_dp, 0.5_dp)]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call log_partition(columns, length, residues, x(:20*columns), x(20*columns + 1:21*columns), &
      x(21*columns + 1:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(log_partition, enzyme_const, columns, enzyme_const, length, &
      enzyme_const, residues, enzyme_dup, x(:20*columns), dx(:20*columns), &
      enzyme_dup, x(20*columns + 1:21*columns), dx(20*columns + 1:21*columns), &
      enzyme_dup, x(21*columns + 1:), dx(21*columns + 1:), enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(log_partition, enzyme_const, columns, enzyme_const, length, &
      enzyme_const, residues, enzyme_dup, x(:20*columns), dx(:20*columns), &
      enzyme_dup, x(20*columns + 1:21*columns), dx(20*columns + 1:21*columns), &
      enzyme_dup, x(21*columns + 1:), dx(21*columns + 1:), enzyme_dup, loss, dloss)
  end subroutine run_forward

end module alignment_problem

program main
  use harness, only: benchmark
  use alignment_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
